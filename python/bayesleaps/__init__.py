"""Bayesian model averaging over regression subsets."""

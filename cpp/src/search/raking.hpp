#pragma once

#include "search/findings.hpp"

namespace bayesleaps {

// The share of the models' weight that holds each term.
Vector implied_inclusion(const Findings& findings);

// How far from a term's inclusion probability that share is left where little can move it.
double raking_slack(const Findings& findings, int term);

// Changes the weights as little as it can, in relative entropy, so that the models hold each of
// these terms with its inclusion probability. Listed models keep their weights relative to each
// other.
void rake(const Indices& terms, Findings& findings);

}  // namespace bayesleaps

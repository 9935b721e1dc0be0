"""Is a coin that shows 115 heads in 200 tosses fair?"""

import bayesleaps as bl

tosses = {"successes": 115, "trials": 200}
result = bl.compare(
    {
        "fair": bl.models.Binomial(prob=0.5).log_evidence(**tosses),
        "free": bl.models.BetaBinomial(1, 1).log_evidence(**tosses),
    }
)
print(result.summary())
print(f"\nBayes factor of fair against free: {result.bayes_factor('fair', 'free'):.3f}")

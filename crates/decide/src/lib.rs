//! Internal to wiretoll: statistics, comparisons, budgets and advice.

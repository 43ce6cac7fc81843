//! Limits, budgets, approvals, notices and at most once.

mod approvals;
mod client;
mod limits;
mod notices;
mod once;
mod processes;
mod tools;

const DAY: u64 = 24 * 60 * 60;

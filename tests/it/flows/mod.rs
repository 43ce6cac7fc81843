//! The flows beyond code and refresh, and the refusals that help.

mod device;
mod dpop;
mod exchange;
mod introspection;
mod pushed;
mod refusals;

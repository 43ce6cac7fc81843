//! Who a browser belongs to: the ways to log in, and sessions.

pub(super) mod cookies;
pub(super) mod links;
mod login;
pub(super) mod passkeys;
mod passwords;
pub(super) mod providers;
mod session;

pub(super) use login::{check_password, log_in};
pub(super) use passwords::Passwords;
pub(super) use providers::Identity;
pub(super) use session::{Browser, Cookies, Method, Session};

//! The links that let a local user choose a password: an invitation, or a reset.
//!
//! None is stored. Each rests on the user's `link_salt`, which changes when the password does.

use super::Browser;
use crate::server::error::Setback;
use crate::server::notices::Job;
use crate::server::secret::Hash;
use crate::server::store::{User, Write};
use crate::server::{App, Error};

const HOUR: i64 = 60 * 60;
/// How many links anyone can have sent to one user in an hour.
const MAX_MAILS: i64 = 3;

impl App {
    pub(in crate::server) fn password_link(&self, user: &User, end: i64) -> String {
        let token = self.keys.stamp("password", &[&user.id, &user.link_salt], end);
        let pairs = [("user", &*user.id), ("token", token.expose())];
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        format!("{}?{query}", self.issuer.join("/password"))
    }

    /// What has a link mailed to `user`, unless their links are ended first.
    pub(in crate::server) fn mailing_link(&self, user: &User, end: i64) -> Write {
        let job = Job::Link { user: user.id.clone(), salt: user.link_salt.clone(), end };
        Write::default().queuing(Some(&user.id), self.clock.seconds(), &job)
    }

    /// The user whose link this is, if it still works.
    pub(in crate::server) async fn linked_user(
        &self,
        id: &str,
        token: &str,
    ) -> Result<User, Setback> {
        // A link is often copied with the end of its sentence.
        let token = token.trim_end_matches(['.', ',', ')', '>', '。', ' ']);
        let is_theirs = |user: &User| {
            let parts = [&*user.id, &user.link_salt];
            let end = self.keys.check_stamp("password", &parts, token, self.clock.seconds());
            end.is_some() && user.login.is_some() && user.disabled_at.is_none()
        };
        self.store.user(id).await?.filter(is_theirs).ok_or(Setback::Told("link-dead"))
    }

    /// Mails a link to the user with this name. It does the same work if there is none.
    pub(in crate::server) async fn mail_link(&self, name: &str) -> Result<(), Error> {
        let (user, now) = (self.store.user_named(name).await?, self.clock.seconds());
        let subject = Hash::of(self.keys.derive("forgot", User::login(name).as_bytes()));
        let mut write = Write::attempt(&subject, MAX_MAILS, now, HOUR);
        if let Some(user) = user {
            write = write.and(self.mailing_link(&user, now + HOUR));
        }
        self.store.commit(write).await.map(drop)
    }

    /// Sets a password, and ends every login but `kept`. Gives the user as they are then.
    pub(in crate::server) async fn set_password(
        &self,
        user: &User,
        password: &str,
        kept: Option<&Hash>,
        browser: &Browser,
    ) -> Result<User, Setback> {
        let hash = self.passwords.hash(password).await.map_err(|error| match error {
            Error::Invalid(_) => Setback::Told("password-rules"),
            error => error.into(),
        })?;
        let record = self.account_record(user, "password", browser.trace);
        // Whoever had the old password may have added a passkey.
        let write =
            Write::set_password(user, &hash).pausing_passkeys(&user.id, self.clock.seconds());
        let write = write.ending_sessions(&user.id, kept);
        if !self.store.commit(write.record(&record)).await? {
            return Err(Setback::Told("link-dead"));
        }
        let mut user = user.clone();
        user.password = hash;
        Ok(user)
    }
}

-- The same text runs on SQLite and PostgreSQL, so columns are TEXT or BIGINT only.
-- Times are Unix seconds. Secrets are stored as hashes.

-- Every write locks this one row first, so the counters in it follow commit order.
CREATE TABLE head (
    registry   BIGINT NOT NULL, -- counts changes to agents and services
    feed       BIGINT NOT NULL, -- the last feed entry
    used       BIGINT NOT NULL, -- the last row of `used`
    audit      BIGINT NOT NULL, -- the last audit record
    link       TEXT   NOT NULL, -- that record's link in the chain
    checkpoint TEXT   NOT NULL  -- a signature over the last two
);
INSERT INTO head VALUES (0, 0, 0, 0, '', '');

CREATE TABLE keys (
    purpose TEXT PRIMARY KEY,
    sealed  TEXT NOT NULL
);

CREATE TABLE users (
    id             TEXT PRIMARY KEY,
    name           TEXT NOT NULL,
    login          TEXT UNIQUE, -- a local account's name in lower case, until it is removed
    password       TEXT NOT NULL DEFAULT '', -- empty until an invitation is taken up
    link_salt      TEXT NOT NULL DEFAULT '', -- changing it ends the links that set the password
    issuer         TEXT, -- this and the next identify an account that a provider keeps
    subject        TEXT,
    given_email    TEXT, -- the address that the provider gave last
    email          TEXT, -- once it is verified
    language       TEXT NOT NULL DEFAULT '', -- of the last login's browser
    time_zone      TEXT,
    budget         TEXT NOT NULL DEFAULT '{}', -- JSON: limits across all agents
    rules          TEXT NOT NULL DEFAULT '{}', -- JSON
    rules_revision BIGINT NOT NULL DEFAULT 0,
    needs_passkey  BIGINT NOT NULL DEFAULT 0,
    disabled_at    BIGINT,
    removed_at     BIGINT,
    UNIQUE (issuer, subject)
);
CREATE INDEX users_with_logins ON users (id) WHERE login IS NOT NULL;

CREATE TABLE sessions (
    hash       TEXT PRIMARY KEY,
    user_id    TEXT NOT NULL REFERENCES users (id),
    method     TEXT NOT NULL, -- how they logged in
    browser    TEXT NOT NULL,
    address    TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    passkey_at BIGINT, -- when it last showed a passkey
    expires_at BIGINT NOT NULL
);
CREATE INDEX sessions_by_user ON sessions (user_id);

CREATE TABLE passkeys (
    id         TEXT PRIMARY KEY, -- the credential id
    user_id    TEXT NOT NULL REFERENCES users (id),
    name       TEXT NOT NULL,
    credential TEXT NOT NULL, -- JSON
    paused_at  BIGINT, -- it logs nobody in from a new password until it is used while logged in
    created_at BIGINT NOT NULL,
    used_at    BIGINT
);
CREATE INDEX passkeys_by_user ON passkeys (user_id);

-- Logins that a provider's back end has confirmed.
CREATE TABLE handoffs (
    challenge  TEXT PRIMARY KEY,
    code_hash  TEXT NOT NULL,
    identity   TEXT, -- JSON, until the browser comes back
    expires_at BIGINT NOT NULL
);

-- Erased accounts whose audit records are not all erased yet.
CREATE TABLE erasures (
    user_id  TEXT PRIMARY KEY,
    searched BIGINT NOT NULL, -- the position up to which they are
    ends_at  BIGINT NOT NULL, -- when no request of theirs can still be in progress
    proof    TEXT NOT NULL    -- the server's word that it was asked for
);

-- The grants of erased accounts, of which a guard may yet send records.
CREATE TABLE erased_grants (
    id        TEXT PRIMARY KEY,
    erased_at BIGINT NOT NULL
);
CREATE INDEX erased_grants_by_time ON erased_grants (erased_at);

-- Guesses at a password or a user code, and denials, each counted in a window.
CREATE TABLE attempts (
    subject    TEXT PRIMARY KEY,
    attempts   BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE agents (
    id          TEXT PRIMARY KEY,
    profile     TEXT NOT NULL, -- JSON: name, operator, redirect URIs, scopes, keys
    secret_hash TEXT,
    expires_at  BIGINT, -- of an agent that registered itself, until its first grant
    removed_at  BIGINT
);
CREATE INDEX unused_agents ON agents (expires_at) WHERE expires_at IS NOT NULL;

-- What may be used only once, for as long as it would otherwise work.
CREATE TABLE used (
    seq        BIGINT PRIMARY KEY,
    ids        TEXT NOT NULL, -- JSON: digests of what one commit used up
    expires_at BIGINT NOT NULL
);

CREATE TABLE services (
    url         TEXT PRIMARY KEY,
    secret_hash TEXT,
    manifest    TEXT, -- the version that was published last
    owner       TEXT  -- the login, or `id:` and the id, of the only user who may grant it
);

CREATE TABLE manifests (
    version TEXT PRIMARY KEY,
    source  TEXT NOT NULL
);

-- Authorization requests that were pushed, or come from a device, until a while after they expire.
CREATE TABLE requests (
    hash       TEXT PRIMARY KEY, -- of the request_uri or the device code
    user_code  TEXT UNIQUE,      -- its hash; a pushed request has none
    agent_id   TEXT NOT NULL,
    params     TEXT NOT NULL,
    sender     TEXT,             -- stands for the address that it came from
    expires_at BIGINT NOT NULL,
    polled_at  BIGINT NOT NULL DEFAULT 0,
    decision   TEXT              -- JSON, once the user has decided
);
CREATE INDEX requests_by_sender ON requests (sender, expires_at) WHERE decision IS NULL;

CREATE TABLE grants (
    id             TEXT PRIMARY KEY,
    user_id        TEXT NOT NULL REFERENCES users (id),
    agent_id       TEXT NOT NULL REFERENCES agents (id),
    service        TEXT NOT NULL,
    access         TEXT NOT NULL, -- JSON: scopes and details
    declined       TEXT NOT NULL, -- the scopes that were asked for and left unticked
    manifest       TEXT NOT NULL REFERENCES manifests (version),
    created_at     BIGINT NOT NULL,
    expires_at     BIGINT,
    revoked_at     BIGINT,
    revision       BIGINT NOT NULL DEFAULT 0, -- counts changes to its limits
    changes        BIGINT NOT NULL DEFAULT 0, -- counts those, and each narrowing
    code_hash      TEXT NOT NULL UNIQUE,
    code_challenge TEXT NOT NULL, -- this and the next are empty for a device
    redirect_uri   TEXT NOT NULL,
    bound_key      TEXT, -- the thumbprint of the DPoP key that the code or refresh token needs
    generation     BIGINT NOT NULL DEFAULT 0, -- of the refresh token; 0 until the code is used
    refresh_hash   TEXT NOT NULL DEFAULT '',
    rotations      TEXT NOT NULL DEFAULT '[]' -- JSON: when recent generations were used
);
CREATE INDEX grants_by_user ON grants (user_id);
CREATE INDEX grants_by_agent ON grants (agent_id);

CREATE TABLE delegations (
    grant_id   TEXT NOT NULL REFERENCES grants (id),
    chain      TEXT NOT NULL, -- JSON: the sub-agents, from the holder back to the first
    scope      TEXT NOT NULL,
    parent     TEXT NOT NULL, -- the id of the token that it came from
    claims     TEXT NOT NULL, -- JSON: those of the last such token
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (grant_id, chain, scope, parent)
);

-- A call that spends, needed approval, or must run once.
CREATE TABLE operations (
    id         TEXT PRIMARY KEY,
    user_id    TEXT NOT NULL, -- this and the next are empty for an agent that acts as itself
    grant_id   TEXT NOT NULL,
    agent_id   TEXT NOT NULL,
    service    TEXT NOT NULL,
    action     TEXT NOT NULL,
    request    TEXT NOT NULL, -- a digest of who asked for what
    state      TEXT NOT NULL,
    shown      TEXT NOT NULL, -- JSON: the summary, terms, fields and broken limits
    created_at BIGINT NOT NULL,
    expires_at BIGINT, -- of its approval, if it needed one
    begun_at   BIGINT, -- when it was reserved
    attempt    TEXT,   -- the guard's id for that, if it needed approval
    once_key   TEXT,   -- a digest of who sent which idempotency key
    answer     TEXT,   -- sealed by the guard
    kept_until BIGINT  -- when the last two are dropped
);
CREATE UNIQUE INDEX operations_by_key ON operations (once_key) WHERE once_key IS NOT NULL;
CREATE INDEX operations_by_attempt ON operations (attempt) WHERE attempt IS NOT NULL;
CREATE INDEX operations_by_request ON operations (request, expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX approvals_by_user ON operations (user_id, expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX operations_by_grant ON operations (grant_id, created_at);
CREATE INDEX operations_kept ON operations (kept_until) WHERE kept_until IS NOT NULL;
CREATE INDEX operations_reserved ON operations (id) WHERE state = 'reserved';

-- The exact text that a passkey signed for an approval.
CREATE TABLE signed_terms (
    operation TEXT PRIMARY KEY,
    user_id   TEXT NOT NULL,
    terms     TEXT NOT NULL
);
CREATE INDEX signed_terms_by_user ON signed_terms (user_id);

CREATE TABLE spending (
    user_id  TEXT NOT NULL,
    agent_id TEXT NOT NULL, -- empty for all of the user's agents together
    currency TEXT NOT NULL,
    totals   TEXT NOT NULL, -- JSON: what is spent or reserved in each current period
    PRIMARY KEY (user_id, agent_id, currency)
);

CREATE TABLE outbox (
    id       TEXT PRIMARY KEY,
    user_id  TEXT, -- whom a delivery is about
    job      TEXT NOT NULL, -- JSON: a notice, or one delivery of it
    due_at   BIGINT NOT NULL,
    attempts BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX outbox_by_time ON outbox (due_at);

CREATE TABLE subscriptions (
    grant_id TEXT PRIMARY KEY REFERENCES grants (id),
    url      TEXT NOT NULL,
    salt     TEXT NOT NULL -- from which, with a key of the server's, its secret comes
);

CREATE TABLE feed (
    seq        BIGINT PRIMARY KEY,
    service    TEXT, -- NULL concerns every service
    kind       TEXT NOT NULL,
    subject    TEXT NOT NULL,
    narrowed   TEXT, -- JSON: what is left of a grant
    expires_at BIGINT
);
CREATE INDEX feed_by_subject ON feed (subject);

CREATE TABLE audit (
    seq      BIGINT PRIMARY KEY,
    user_id  TEXT, -- this and the next three place the record in a user's activity
    at       BIGINT,
    grant_id TEXT,
    kind     TEXT,
    record   TEXT NOT NULL,
    salt     TEXT NOT NULL, -- of an erased record: its digest, and the server's word for that
    link     TEXT NOT NULL
);
CREATE INDEX activity ON audit (user_id, at, seq, grant_id, kind) WHERE user_id IS NOT NULL;

CREATE TABLE audit_checkpoints (
    seq        BIGINT PRIMARY KEY,
    checkpoint TEXT NOT NULL
);

CREATE TABLE audit_sources (
    service TEXT NOT NULL,
    source  TEXT NOT NULL,
    stored  BIGINT NOT NULL, -- the number of the last record taken from it
    PRIMARY KEY (service, source)
);

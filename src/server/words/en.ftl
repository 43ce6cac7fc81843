## Every page

log-in = Log in
log-out = Log out
continue = Continue
remove = Remove
to-account = Go to your account
sentence = { $text }.
and-more = and { $count } more
unchanged = Nothing was changed: { $why }.
agent-unverified = { $name } (not verified)
agent-of-domain = { $name } ({ $domain })
agent-unknown = an unknown agent
tabs = Your account
tab-agents = Agents
tab-activity = Activity
tab-rules = Rules
tab-preferences = Settings
tab-security = Security

## Time

format-day = %-d %b %Y
format-minute = %-d %b %Y, %H:%M
on-day = on { $day }
moment-ahead = in a moment
moment-ago = just now
minutes-ahead = in { $count } { $count ->
    [one] minute
   *[other] minutes
    }
minutes-ago = { $count } { $count ->
    [one] minute
   *[other] minutes
    } ago
hours-ahead = in { $count } { $count ->
    [one] hour
   *[other] hours
    }
hours-ago = { $count } { $count ->
    [one] hour
   *[other] hours
    } ago
per-day = a day
per-week = a week
per-month = a month
per-total = in total

## Fields

field-name = Name
field-password = Password
field-current-password = Current password
field-new-password = New password
field-code = Code
field-first-day = First day
field-last-day = Last day
field-zone = Time zone
field-records = Records
field-currency = Currency
field-most = Most for one action
field-ask = Ask me above
field-budget = Budget
field-period = For
field-payees = Only these payees
field-end = When it ends
field-email = E-mail address
field-passkey-name = Name for a new passkey (optional)
fact-operator = Operated by
fact-service = Service
fact-destination = Sends you to
fact-amount = Amount
fact-payee = Paid to
fact-sub-agent = Sub-agent
fact-sub-agents = Sub-agents
fact-scopes = Allowed to
fact-only = Only
fact-limits = Limits
fact-shared = Shared
fact-withheld = Withheld

## What was done

done-saved = Saved.
done-same = Nothing was changed: the grant already allows no more than that.
done-sent = A link is on its way to that address. Open it within a day.
done-logged-out = You are logged out.
done-erased = Your account is erased, and no agent has access any more.
done-password = Your new password is set, and your other logins are ended.
done-link-sent = If that name has an e-mail address here, a link is on its way. It works for an hour.
done-revoked-all = Revoked. No agent has access any more.
done-rules = { $count ->
    [0] Your rules are saved.
    [one] Your rules are saved, and narrowed or ended one grant.
   *[other] Your rules are saved, and narrowed or ended { $count } grants.
    }
done-passkey = The passkey is added.
done-confirmed = Confirmed. You have ten minutes for your changes.
done-logins = Ended. Your agents keep their access.

## Why not

fault-day = write each day as year, month and day, such as 2027-03-02
fault-bounds = { $cause }
fault-outside = those days lie outside the period that is listed
fault-limits = { $cause }
fault-looser = a limit that is listed can be tightened here, and not loosened
fault-skip = to skip your approval, set a budget or the most for one action
fault-skip-passkey = your approvals need a passkey, so to skip them first confirm that it is you, under Security in your account
fault-currency = write the currency as its three letters, such as EUR or USD
fault-no-currency = say which currency the amounts are in
fault-amount = write each amount in { $currency } in plain digits, with no mark between thousands, such as { $example }
fault-period = say which period the budget is for
fault-nothing-left = nothing would be left; to end the grant, revoke it
fault-meanwhile = the grant was changed or revoked meanwhile
fault-rules-meanwhile = your rules were changed meanwhile, and are shown as they are now
fault-address = that is not an e-mail address
fault-link = the link has expired, or was sent for another user
fault-mails = five links were sent in the last hour; try again later
fault-zone = that is not a time zone
fault-not-fresh = first confirm that it is you, under Security
problem-missing = There is nothing here
problem-forged = This form cannot be used
problem-unavailable = This site is not available
problem-request = This request cannot go ahead
advice-missing = Check the address, or go to your account.
advice-forged = Nothing was changed. Go back, reload the page and try again.
advice-unavailable = Try again in a moment.
advice-request = Nothing was shared. If an agent sent you here, give its developer the message below.
problem-back = If you trust it, tell the agent by going back to:

## Logging in

login-for-consent = An agent is asking for access. Next you choose what it gets.
login-for-approval = An agent is waiting for your approval. Next you see for what.
login-for-account = See what your agents may do, and what they have done.
login-with = Continue with { $name }
login-or = or with an account of this site
login-passkey = Use a passkey
login-forgot = Forgot your password?
login-wrong = The name or the password is wrong.
login-throttled = Too many wrong attempts. Try again in 15 minutes.
login-disabled = This account is disabled. Ask the administrator of this site.
login-stale = That login has expired, was already used, or was started in another browser. Please log in again.
login-too-long = The request is too long to keep while you log in. Log in at your account page first, and then start again in the agent.
login-cancelled = The login was cancelled.
login-provider-failed = The login did not go through. Try again, or tell the administrator of this site.
login-being-erased = Your earlier account here is still being erased. Try again in a few minutes.
login-id-taken = Another account here already has your id. Ask the administrator of this site.
passkey-failed = The passkey was not accepted. Please try again.
passkey-late = The page was open for too long. Please try again.
passkey-unknown = That passkey is not known here. It may have been removed.
passkey-not-for-login = That passkey is only for approvals. Log in the way you did before.
passkey-paused = That passkey was paused when the password changed. Log in with the password, and confirm with the passkey under Security.
passkey-is-paused = It logs you in again once you have confirmed with it.
passkey-cancelled = No passkey was used. It was cancelled, or this browser has none to offer.
passkey-needs-script = Passkeys need JavaScript, which is switched off.
password-title = Choose a password
password-invited = You are invited. From now on you log in with this name and the password that you choose.
password-reset = It replaces your old one, and logs you out everywhere else.
password-hint = At least 8 characters
password-save = Save and log in
password-rules = A password is one line of at least 8 characters, and at most 1,024 bytes.
password-wrong = The current password is wrong.
link-dead = This link has expired or was already used. Ask for a new one.
forgot-title = Reset your password
forgot-lead = We send a link to the e-mail address of your account.
forgot-send = Send the link

## A device

device-title = Connect a device
device-type = Type the code that your own device or terminal shows. Next you choose what the agent gets.
device-check = Check that this is the code that your own device or terminal shows. Next you choose what the agent gets.
device-warning = If someone sent you this code or link, stop: they would get the access.
device-malformed = A code is eight letters, with no vowels or digits. Check it and try again.
device-throttled = Too many wrong codes. Try again in 15 minutes.
device-wrong = That code is wrong, has expired or was already used. Check it, or start again on your device.
device-allowed = Go back to your device
device-denied = Nothing was shared
device-after-allowed = The agent signs in within a few seconds. You can close this tab.
device-after-denied = The agent is told that it got no access. You can close this tab.

## Consent

consent-title = Allow { $agent }?
consent-heading = { $agent } wants to use { $service }
unverified = Not verified.
consent-unverified = This agent chose its own name, and nobody has checked it. Go on only if you have just started this yourself.
consent-device = Access goes to whoever has the device that shows { $code }. Go on only if it is yours and you can see that code on it.
operator-unstated = Not stated
vouched-operator = This site’s administrator registered the agent.
vouched-domain = This domain is proven; the agent’s name is its own claim.
pose-program = Any program on this device could pose as it.
pose-device = Any device could pose as it.
destination-program = A program on this device ({ $host })
destination-app = The app on this device that opens { $scheme }: links
consent-last = You last allowed this agent { $when }.
consent-last-revoked = That access was revoked.
news = New this time:
news-none = It asks for nothing new.
news-records = A longer period or more records
news-limits = Looser limits (last time: { $old })
ruled-out = Your rules leave out:
consent-irreversible = It asks to do things that cannot be undone:
consent-nothing = Your rules forbid all that this agent asks for.
consent-what = What it may do
consent-how-long = For how long
consent-changed = The service changed what it offers while this page was open. Please choose again.
consent-refused = Nothing was shared yet: { $why }.
consent-too-long = your rules do not let a grant last that long
consent-footnote = You can narrow or revoke access at any time in your account.
allow = Allow
deny = Deny
term-task = This task only
term-day = A day
term-month = 30 days
term-forever = Until revoked
term-note-task = One hour, no renewal
term-note-day = 24 hours
term-note-month = Then it asks again
term-note-forever = No end date
tally-read = { $count } only { $count ->
    [one] reads
   *[other] read
    }
tally-change = { $count } { $count ->
    [one] makes
   *[other] make
    } changes
tally-irreversible = { $count } cannot be undone
only-reading = Untick all that changes something
tag-new = New
tag-changes = Makes changes
tag-irreversible = Cannot be undone
tag-required = Required
tag-sensitive = Sensitive
unfiltered = Unfiltered.
unfiltered-whole = This includes files or free text, which the agent gets whole.
unfiltered-if-all = This includes files or free text, which the agent gets whole, and only if you share every detail below.
details-legend = { $count ->
    [one] With these details
   *[other] With these details, for each of the above
    }
details-digest = { $count ->
    [0] None of { $all } details
   *[other] { $count } of { $all } details: { $labels }
    }
mask-last4 = Only the last four characters
mask-domain = Only the part after the @
mask-day = Only the day
preview = An example of what it gets
preview-withheld = withheld
preview-update = Update the example
only-period = Only records from
only-records = Only these records
bound-both = Limit to some days or records
bound-records = Limit to some records
bound-days = Limit to some days
records-hint = Their ids, with commas between
period-on = { $from } ({ $zone })
period-between = { $from } to { $until } ({ $zone })
period-from = { $from } and later ({ $zone })
period-until = { $until } and earlier ({ $zone })

## Limits

skip = Do not ask me each time
skip-within = Within these limits, it then does what cannot be undone without your approval
skip-always = It then does what cannot be undone without your approval
limits-forbid = Forbid some actions
limits-set = Set limits
limits-tighten = Tighten the limits
limits-in = Amounts are in { $currency }.
limits-never = It may never
limits-change = Change the limits
limits-save = Save limits
payees-hint = One on each line, exactly as the service spells them
budget-hint = A budget counts all that this agent has spent for you, and starts again at midnight UTC.
beyond-asked = Beyond a limit you may be asked.
beyond-refused = Beyond a limit it is refused.
limit-action = At most { $amount } for one action
limit-budget = At most { $amount } { $period ->
    [day] a day
    [week] a week
    [month] a month
   *[total] in total
    }
limit-ask = Asks you above { $amount }
limit-payees = Pays only { $names }
limit-never = Forbidden: { $names }
limit-skips = Does not ask you each time
balance = { $spent } { $period ->
    [day] today
    [week] this week
    [month] this month
   *[total] in all
    }. { $left } of { $budget } left
balance-open = { $month } this month, { $total } in all
breach-no-terms = does not say what it spends
breach-currency = is in another currency than the limits
breach-action = is above the most for one action
breach-payee = pays someone who is not among the allowed payees
breach-budget = is over the agent's budget { $period ->
    [day] for the day
    [week] for the week
    [month] for the month
   *[total] in total
    }
breach-overall = is over the budget for all agents { $period ->
    [day] for the day
    [week] for the week
    [month] for the month
   *[total] in total
    }

## Approvals

summary = { $service }: { $action }
summary-spending = { $service }: { $action } for { $amount }
summary-paying = { $service }: { $action } for { $amount }, paid to { $payee }
summary-none = (none)
approval-title = Approve this?
approval-lead = { $agent } { $count ->
    [0] asked
   *[other] asks
    } to do this at { $service }:
approval-breach = This { $breach }. Approving sets that aside, once.
approval-irreversible = This cannot be undone.
approval-signed = You signed it with a passkey.
approval-sent = Exactly what it sends
approval-long = Show all { $count } characters
approval-no-passkey = This can be approved only with a passkey, and you have none yet. Add one, and then come back here.
approval-footnote = An approval covers these terms, once. If you do nothing, it is blocked { $when }.
approval-take-back = Take it back
approve = Approve
approve-signed = Approve with a passkey
decline = Decline
needs-passkey = Nothing was approved: this needs a passkey.
state-waiting = Waiting for you
state-approved = Approved
state-declined = Declined
state-blocked = Blocked
state-replaced = Replaced
state-running = In progress
state-unknown = Outcome unknown
state-done = Done
state-not-done = Not done
meaning-waiting = Nothing was done yet.
meaning-approved = The agent can now do this, once. You can go back to it.
meaning-declined = Nothing was done.
meaning-blocked = It was not approved and used in time, or the access ended. Nothing was done.
meaning-replaced = Its terms changed, so nothing was done under these.
meaning-running = The amount is reserved.
meaning-unknown = The service has not said whether it did this. The amount stays reserved until it does.
meaning-done = The service did this.
meaning-not-done = The service did not do this, and nothing was spent.

## The account

account-title = Your agents
account-lead = What each may do, what it has done, and what it received.
account-waiting = Waiting for your approval
account-unverified = Not verified: it chose its own name
account-empty = No agent has access
account-empty-lead = When you allow an agent to use a service, it appears here.
account-more = Other grants
account-lately = Latest activity
operated-by = Operated by { $operator }
chart-calls = { $count } { $count ->
    [one] call
   *[other] calls
    } in 14 days
chart-refused = { $count } refused
grant-active = Active
grant-unclaimed = Not picked up by the agent
grant-expired = Expired
grant-revoked = Revoked
grant-since = Allowed { $when }.
grant-until = { $count ->
    [0] Ended
   *[other] Ends
    } { $when }.
grant-endless = Lasts until you revoke it.
grant-open = Manage
grant-history = View its history
through = , through { $name }
spending = Spending and approvals
spending-earlier = Earlier spending
revoke = Revoke
revoked = Revoked. { $agent } can no longer use that grant.
revoke-all = End the access of every agent
revoke-all-lead = All of them are locked out within a second, and have to ask you again.
revoke-all-confirm = Yes, revoke all
narrow = Narrow this grant
narrow-lead = Untick what it should no longer get. It goes on working with the rest. To get more again, it has to ask you.
narrow-save = Save the narrower grant
end-unchanged = As it is
end-task = In an hour
end-day = In a day
end-month = In 30 days

## Activity

activity-lead = What your agents did or tried, and what you decided. Times are in { $zone }.
activity-all = All activity
activity-matching = Matching activity
activity-earlier = Earlier activity
activity-none = There is nothing to show.
filter = Filter
filter-agent = Agent
filter-service = Service
filter-outcome = Outcome
filter-from = From { $day }
filter-to = To { $day }
filter-grant = One grant
filter-any = Any
filter-apply = Show
filter-clear = Clear
filter-bad-day = Write each day as year, month and day, such as 2027-03-02.
filter-bad-outcome = Choose an outcome from the list.
filter-backwards = The last day is before the first.
kind-done = Done
kind-refused = Refused
kind-asked = Asked you
kind-failed = Failed
kind-own = Decisions and account
export-csv = Download CSV
export-json = Download JSON
export-hint = Both hold the activity that the filter matches. The JSON also holds your grants, rules and spending.
action-unknown = something that the service does not offer
story-done = { $agent } read from { $service }: { $action }
story-changed = { $agent } made a change in { $service }: { $action }
story-started = { $agent } started something in { $service }: { $action }
story-refused = { $agent } was stopped at { $service }: { $action }
story-asked = { $agent } asked for your approval in { $service }: { $action }
story-failed = { $agent } made a call to { $service } that failed or was cut off: { $action }
story-delegated = { $agent } handed part of its access to { $service } to a sub-agent
story-token-refused = { $agent } could not renew or hand on its access to { $service }
story-allowed = You allowed { $agent } to use { $service }
story-denied = You denied { $agent } access to { $service }
story-turned-away = A request of { $agent } for { $service } was turned away
story-approved = You approved an action of { $agent } in { $service }: { $action }
story-signed = You signed an approval for { $agent } in { $service } with a passkey: { $action }
story-declined = You declined an action of { $agent } in { $service }: { $action }
story-limits = You changed the limits of { $agent } in { $service }
story-budget = You changed your budget for all agents
story-narrowed = You narrowed the access of { $agent } to { $service }
story-narrowed-rule = Your rules narrowed the access of { $agent } to { $service }
story-performed = { $service } turned out to have done this for { $agent }: { $action }
story-not-performed = { $service } turned out not to have done this for { $agent }: { $action }
story-revoked-user = You revoked the access of { $agent } to { $service }
story-revoked-operator = The administrator revoked the access of { $agent } to { $service }
story-revoked-agent = { $agent } gave up its access to { $service }
story-revoked-rule = Your rules ended the access of { $agent } to { $service }
story-revoked-token = { $agent } gave up one token for { $service }
story-revoked-theft = The access of { $agent } to { $service } was revoked, because one of its codes or tokens may have been stolen
story-login = You logged in with your password
story-login-passkey = You logged in with a passkey
story-login-provider = You logged in with { $action }
story-login-refused = Someone tried to log in as you, and was not let in
story-rules = You changed your rules
story-password = You set a new password
story-email = You changed your e-mail address
story-logins-end = You ended one or more of your logins
story-passkey-add = You added a passkey
story-passkey-remove = You removed a passkey
story-passkey-require = You required a passkey for every approval
story-passkey-waive = You stopped requiring a passkey for every approval
story-user-add = The administrator created your account
story-user-reset = The administrator made a link that sets your password
story-user-email = The administrator set your e-mail address
story-user-disable = The administrator disabled your account, which ended every grant
story-user-enable = The administrator enabled your account
story-user-remove-passkeys = The administrator removed your passkeys
story-account = Your account was changed
note-sub-agent = Sub-agent: { $name }
note-received = Received: { $details }
note-may-receive = May receive: { $details }
why-insufficient_scope = You have not allowed this.
why-invalid_scope = It asked for more than you allowed.
why-invalid_token = Its token no longer worked.
why-invalid_grant = Its access had ended, or it could not prove it.
why-invalid_request = It sent something that the service does not take from agents.
why-limit_exceeded = It is beyond your limits.
why-rate_limited = It made too many calls.
why-person_only = Only you can do this.
why-access_denied = It may not do this.

## Rules

rules-title = Standing rules
rules-lead = They hold for every agent: those that you have allowed, within a second, and those that ask later.
rules-longest = The longest that a grant may last
rules-longest-hint = Counted from when you allowed it. Older grants end at once.
longest-task = An hour
longest-day = A day
longest-month = 30 days
longest-forever = No limit
rules-never-scope = Never allow
rules-never-detail = Never share
rules-count = { $count } { $count ->
    [one] rule
   *[other] rules
    }
rules-save = Save the rules
rules-footnote = A grant that is left with nothing ends. Dropping a rule gives nothing back: an agent has to ask you again.

## Settings

budget-title = One budget for all agents
budget-lead = It holds besides each agent’s own limits, and refuses spending in any other currency. Leave it empty for none.
budget-save = Save budget
email-title = Notices by e-mail
email-lead = When an approval is waiting, a budget is nearly spent, or an agent’s access is about to end.
email-current = They go to { $address }. Leave this empty to stop them.
email-confirm = Send your notices to { $address }?
email-use = Use this address
email-save = Save address
zone-lead = Show times in
zone-browser = Automatic
zone-save = Save time zone

## Security

confirm-title = Confirm that it is you
confirm-lead = Changing your passkeys or e-mail address, and erasing your account, need proof from the last ten minutes.
confirm-passkey = Confirm with a passkey
confirm-login = Log in again
needs-fresh = Nothing was changed: first confirm that it is you.
passkeys = Passkeys
passkeys-lead = Log in and sign approvals with your fingerprint, face or screen lock.
passkeys-lead-approvals = Sign approvals with your fingerprint, face or screen lock.
passkeys-unavailable = Browsers make no passkeys for this site, since its address is an IP address and not a name.
passkey-add = Add a passkey
passkey-unnamed = A passkey
passkey-added = Added { $when }.
passkey-used = Last used { $when }.
passkey-last = Nothing was changed: your approvals need a passkey, so your last one stays until you stop requiring it.
passkey-none = Nothing was changed: add a passkey first.
require-on = Every approval needs a passkey.
require-off = An approval needs a passkey only where a service says so.
require-start = Always require
require-stop = Stop requiring
password-change = Change password
password-change-lead = At least 8 characters. Changing it ends your other logins.
logins = Where you are logged in
logins-end = End all other logins
login-end = End
login-this = This browser
login-since = { $how }, { $when }
browser-unknown = An unknown browser
method-password = With a password
method-passkey = With a passkey
method-provider = With { $name }
erase-title = Erase your account
erase-lead = Every agent loses access. Your grants, rules, spending and activity are deleted here. What services and agents hold stays with them.
erase-export = Download your data first.
erase-sure = I understand that this cannot be undone
erase-unsure = Nothing was erased: tick the box to confirm.
erase = Erase my account

## E-mail

mail-waiting-subject = { $agent } { $count ->
    [0] asks
   *[other] still waits
    } for your approval
mail-waiting-text =
    Nothing was done yet. To see the terms, and approve or decline, open
    { $link }

    { $agent } wants to do this:
    { $summary }

    If you do nothing, it is blocked on { $end }.
mail-budget-subject = { $whose ->
    [all] Your agents' budget is nearly spent
   *[own] The budget of { $agent } is nearly spent
    }
mail-budget-text =
    { $spent } of { $budget } { $period ->
    [day] a day
    [week] a week
    [month] a month
   *[total] in total
    } is spent or reserved. To see on what, open
    { $account }
mail-ending-subject = The access of { $agent } ends in three days
mail-ending-text =
    Its access to { $service } ends on { $end }. After that it has to ask you again. To end it now, open
    { $account }
mail-confirm-subject = Confirm your e-mail address
mail-confirm-text =
    To get notices about your agents at this address, open
    { $link }

    If you did not ask for that, do nothing.
mail-passkey-subject = A passkey was added to your account at { $brand }
mail-passkey-text =
    Your passkeys are listed at
    { $link }

    If you did not add one, change your password and ask the administrator to remove them.
mail-invitation-subject = You are invited to { $brand }
mail-invitation-text =
    Your name at { $brand } is { $name }. To choose your password, open
    { $link }

    The link works once, until { $end }.
mail-reset-subject = Reset your password at { $brand }
mail-reset-text =
    To choose a new password for { $name }, open
    { $link }

    The link works once, until { $end }. If you did not ask for it, do nothing.

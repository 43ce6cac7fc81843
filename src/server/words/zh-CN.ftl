## Every page

log-in = 登录
log-out = 退出登录
continue = 继续
remove = 移除
to-account = 前往我的账户
sentence = { $text }。
and-more = 另有 { $count } 项
unchanged = 未作任何更改：{ $why }。
agent-unverified = { $name }（未经验证）
agent-of-domain = { $name }（{ $domain }）
agent-unknown = 未知的智能体
tabs = 我的账户
tab-agents = 智能体
tab-activity = 活动
tab-rules = 规则
tab-preferences = 设置
tab-security = 安全

## Time

format-day = %Y年%-m月%-d日
format-minute = %Y年%-m月%-d日 %H:%M
on-day = { $day }
moment-ahead = 片刻后
moment-ago = 刚刚
minutes-ahead = { $count } 分钟后
minutes-ago = { $count } 分钟前
hours-ahead = { $count } 小时后
hours-ago = { $count } 小时前
per-day = 每天
per-week = 每周
per-month = 每月
per-total = 总计

## Fields

field-name = 用户名
field-password = 密码
field-current-password = 当前密码
field-new-password = 新密码
field-code = 设备码
field-first-day = 开始日期
field-last-day = 结束日期
field-zone = 时区
field-records = 记录
field-currency = 币种
field-most = 单次上限
field-ask = 超过此金额先问我
field-budget = 预算
field-period = 周期
field-payees = 仅限这些收款方
field-end = 结束时间
field-email = 电子邮箱
field-passkey-name = 新通行密钥的名称（选填）
fact-operator = 运营方
fact-service = 服务
fact-destination = 随后前往
fact-amount = 金额
fact-payee = 收款方
fact-sub-agent = 子智能体
fact-sub-agents = 子智能体
fact-scopes = 可以
fact-only = 仅限
fact-limits = 限额
fact-shared = 已共享
fact-withheld = 不共享

## What was done

done-saved = 已保存。
done-same = 未作任何更改：该授权本来就没有超出这个范围。
done-sent = 链接已发往该邮箱，请在一天内打开。
done-logged-out = 你已退出登录。
done-erased = 你的账户已删除，所有智能体均已失去访问权限。
done-password = 新密码已设置，其他设备均已退出登录。
done-link-sent = 如果该用户名绑定了邮箱，链接已经发出，一小时内有效。
done-revoked-all = 已全部撤销，所有智能体均已失去访问权限。
done-rules = { $count ->
    [0] 规则已保存。
   *[other] 规则已保存，并已收窄或终止 { $count } 项授权。
    }
done-passkey = 通行密钥已添加。
done-confirmed = 已确认身份，请在十分钟内完成更改。
done-logins = 已退出登录。智能体的访问权限不受影响。

## Why not

fault-day = 请按年、月、日填写日期，例如 2027-03-02
fault-bounds = 结束日期不能早于开始日期，并且至少要选一条记录（记录 ID 总长不超过 4 KiB）
fault-outside = 这些日期不在已列出的时间范围内
fault-limits = 币种须与现有限额一致，并且至少要保留一个收款方（名称总长不超过 4 KiB）
fault-looser = 已列出的限额在这里只能收紧，不能放宽
fault-skip = 若不再逐次批准，请先设置预算或单次上限
fault-skip-passkey = 你的批准需要通行密钥；若不再逐次批准，请先在账户的“安全”页面确认身份
fault-currency = 请用三个字母填写币种，例如 CNY 或 USD
fault-no-currency = 请填写金额的币种
fault-amount = 请用数字填写 { $currency } 金额，不要加千位分隔符，例如 { $example }
fault-period = 请选择预算的周期
fault-nothing-left = 这样将不剩任何权限；如需结束授权，请选择“撤销”
fault-meanwhile = 该授权刚刚已被更改或撤销
fault-rules-meanwhile = 你的规则刚刚已被更改，下面是最新的规则
fault-address = 这不是有效的电子邮箱
fault-link = 链接已过期，或是发给其他用户的
fault-mails = 过去一小时内已发送五个链接，请稍后再试
fault-zone = 这不是有效的时区
fault-not-fresh = 请先在“安全”页面确认身份
problem-missing = 页面不存在
problem-forged = 此表单已失效
problem-unavailable = 本站暂时不可用
problem-request = 无法继续此请求
advice-missing = 请检查网址，或前往你的账户。
advice-forged = 未作任何更改。请返回并刷新页面后重试。
advice-unavailable = 请稍后再试。
advice-request = 未共享任何内容。如果是智能体引导你来到这里，请把下面的信息转告其开发者。
problem-back = 如果你信任该智能体，可返回此处告知它：

## Logging in

login-for-consent = 有智能体请求访问。登录后由你决定它能获得什么。
login-for-approval = 有智能体在等待你的批准。登录后即可查看详情。
login-for-account = 查看你的智能体可以做什么、做过什么。
login-with = 使用 { $name } 继续
login-or = 或使用本站账户
login-passkey = 使用通行密钥
login-forgot = 忘记密码？
login-wrong = 用户名或密码不正确。
login-throttled = 错误次数过多，请 15 分钟后再试。
login-disabled = 此账户已停用，请联系本站管理员。
login-stale = 此次登录已过期、已使用过，或是在其他浏览器中发起的。请重新登录。
login-too-long = 请求过长，无法在登录期间保留。请先在账户页面登录，再从智能体重新发起。
login-cancelled = 登录已取消。
login-provider-failed = 登录未能完成。请重试，或告知本站管理员。
login-being-erased = 你在本站的旧账户仍在删除中，请几分钟后再试。
login-id-taken = 本站已有其他账户使用你的 ID，请联系本站管理员。
passkey-failed = 通行密钥未通过验证，请重试。
passkey-late = 页面打开时间过长，请重试。
passkey-unknown = 无法识别该通行密钥，它可能已被移除。
passkey-not-for-login = 该通行密钥仅用于批准操作，请使用原来的方式登录。
passkey-paused = 密码更改后，该通行密钥已暂停用于登录。请先用密码登录，再在“安全”页面用它确认身份。
passkey-is-paused = 用它确认一次身份后，即可恢复用于登录。
passkey-cancelled = 未使用通行密钥：操作已取消，或此浏览器没有可用的通行密钥。
passkey-needs-script = 通行密钥需要 JavaScript，但它已被关闭。
password-title = 设置密码
password-invited = 你已受邀加入。今后请使用此用户名和你设置的密码登录。
password-reset = 新密码将取代旧密码，其他设备也将退出登录。
password-hint = 至少 8 个字符
password-save = 保存并登录
password-rules = 密码须为一行文字，至少 8 个字符，最多 1,024 字节。
password-wrong = 当前密码不正确。
link-dead = 此链接已过期或已使用过，请重新申请。
forgot-title = 重置密码
forgot-lead = 我们会向你的账户邮箱发送一个链接。
forgot-send = 发送链接

## A device

device-title = 连接设备
device-type = 请输入你自己的设备或终端上显示的设备码，随后由你决定智能体能获得什么。
device-check = 请核对这是否为你自己的设备或终端上显示的设备码，随后由你决定智能体能获得什么。
device-warning = 如果这个设备码或链接是别人发给你的，请不要继续：访问权限会落到对方手中。
device-malformed = 设备码由八个字母组成，不含元音字母和数字。请核对后重试。
device-throttled = 设备码错误次数过多，请 15 分钟后再试。
device-wrong = 设备码有误、已过期或已使用过。请核对，或在设备上重新开始。
device-allowed = 请回到你的设备
device-denied = 未共享任何内容
device-after-allowed = 智能体将在几秒内完成登录，你可以关闭此页面。
device-after-denied = 智能体会得知它未获授权，你可以关闭此页面。

## Consent

consent-title = 允许 { $agent }？
consent-heading = { $agent } 请求使用{ $service }
unverified = 未经验证。
consent-unverified = 这个名称是智能体自己起的，无人核实过。只有当此操作是你刚刚亲自发起的，才请继续。
consent-device = 访问权限将交给显示 { $code } 的那台设备的持有者。只有当设备是你的，且你能在上面看到此设备码，才请继续。
operator-unstated = 未说明
vouched-operator = 该智能体由本站管理员登记。
vouched-domain = 该域名已验证；智能体的名称是它自己声明的。
pose-program = 此设备上的任何程序都可能冒充它。
pose-device = 任何设备都可能冒充它。
destination-program = 此设备上的一个程序（{ $host }）
destination-app = 此设备上打开 { $scheme }: 链接的应用
consent-last = 你曾授权该智能体（{ $when }）。
consent-last-revoked = 该授权已被撤销。
news = 本次新增：
news-none = 本次没有新增请求。
news-records = 更长的时间范围或更多记录
news-limits = 更宽松的限额（上次：{ $old }）
ruled-out = 你的规则已排除：
consent-irreversible = 它请求的这些操作一旦执行便无法撤回：
consent-nothing = 你的规则禁止了该智能体请求的全部内容。
consent-what = 它可以做什么
consent-how-long = 有效期
consent-changed = 此页面打开期间，该服务更改了它提供的内容。请重新选择。
consent-refused = 尚未共享任何内容：{ $why }。
consent-too-long = 你的规则不允许这么长的有效期
consent-footnote = 你可以随时在账户中收窄或撤销授权。
allow = 允许
deny = 拒绝
term-task = 本次任务
term-day = 一天
term-month = 30 天
term-forever = 直到撤销
term-note-task = 仅一小时
term-note-day = 24 小时
term-note-month = 到期再询问
term-note-forever = 长期有效
tally-read = { $count } 项只读
tally-change = { $count } 项会作出更改
tally-irreversible = { $count } 项无法撤回
only-reading = 只保留只读权限
tag-new = 新增
tag-changes = 会作出更改
tag-irreversible = 无法撤回
tag-required = 必需
tag-sensitive = 敏感
unfiltered = 不经过滤。
unfiltered-whole = 其中包含文件或自由文本，智能体会获得完整内容。
unfiltered-if-all = 其中包含文件或自由文本；只有当你共享下列全部信息时，智能体才会获得其完整内容。
details-legend = 包含以下信息
details-digest = { $count ->
    [0] { $all } 项信息均不共享
   *[other] 共享 { $all } 项信息中的 { $count } 项：{ $labels }
    }
mask-last4 = 仅最后四位
mask-domain = 仅 @ 之后的部分
mask-day = 仅日期
preview = 它会收到的内容示例
preview-withheld = 不共享
preview-update = 更新示例
only-period = 仅限此期间的记录：
only-records = 仅限这些记录
bound-both = 限定日期或记录
bound-records = 限定记录
bound-days = 限定日期
records-hint = 填写记录 ID，用逗号分隔
period-on = { $from }（{ $zone }）
period-between = { $from }至{ $until }（{ $zone }）
period-from = { $from }及以后（{ $zone }）
period-until = { $until }及以前（{ $zone }）

## Limits

skip = 不必每次问我
skip-within = 在限额之内，它将不经你批准就执行无法撤回的操作
skip-always = 它将不经你批准就执行无法撤回的操作
limits-forbid = 禁止部分操作
limits-set = 设置限额
limits-tighten = 收紧限额
limits-in = 金额单位为 { $currency }。
limits-never = 禁止以下操作
limits-change = 更改限额
limits-save = 保存限额
payees-hint = 每行一个，须与该服务中的写法完全一致
budget-hint = 预算统计该智能体为你花费的全部金额，并在 UTC 零点重新计算。
beyond-asked = 超出限额时可能会询问你。
beyond-refused = 超出限额的操作会被拒绝。
limit-action = 单次最多 { $amount }
limit-budget = { $period ->
    [day] 每天
    [week] 每周
    [month] 每月
   *[total] 总计
    }最多 { $amount }
limit-ask = 超过 { $amount } 时先问你
limit-payees = 仅向 { $names } 付款
limit-never = 禁止：{ $names }
limit-skips = 不会每次问你
balance = { $period ->
    [day] 今天
    [week] 本周
    [month] 本月
   *[total] 累计
    }已用 { $spent }。预算 { $budget }，剩余 { $left }
balance-open = 本月 { $month }，累计 { $total }
breach-no-terms = 未说明花费多少
breach-currency = 使用的币种与限额不同
breach-action = 超过了单次上限
breach-payee = 的收款方不在允许的名单中
breach-budget = 超过了该智能体的{ $period ->
    [day] 每日
    [week] 每周
    [month] 每月
   *[total] 总
    }预算
breach-overall = 超过了所有智能体的{ $period ->
    [day] 每日
    [week] 每周
    [month] 每月
   *[total] 总
    }预算

## Approvals

summary = { $service }：{ $action }
summary-spending = { $service }：{ $action }，金额 { $amount }
summary-paying = { $service }：{ $action }，向 { $payee } 支付 { $amount }
summary-none = （无）
approval-title = 是否批准？
approval-lead = { $agent } 请求在{ $service }执行以下操作：
approval-breach = 此操作{ $breach }。批准即表示仅此一次不受该限制。
approval-irreversible = 此操作无法撤回。
approval-signed = 你已用通行密钥签名。
approval-sent = 它将发送的完整内容
approval-long = 显示全部 { $count } 个字符
approval-no-passkey = 此操作只能用通行密钥批准，而你还没有通行密钥。请先添加，再回到这里。
approval-footnote = 批准仅对以上内容生效一次。如果你不作处理，此操作将于 { $when }被阻止。
approval-take-back = 收回批准
approve = 批准
approve-signed = 用通行密钥批准
decline = 拒绝
needs-passkey = 尚未批准：此操作需要通行密钥。
state-waiting = 等你处理
state-approved = 已批准
state-declined = 已拒绝
state-blocked = 已阻止
state-replaced = 已被取代
state-running = 进行中
state-unknown = 结果未知
state-done = 已完成
state-not-done = 未执行
meaning-waiting = 尚未执行任何操作。
meaning-approved = 智能体现在可以执行此操作一次。你可以回到智能体了。
meaning-declined = 未执行任何操作。
meaning-blocked = 未及时批准并执行，或授权已结束。未执行任何操作。
meaning-replaced = 操作内容已变更，因此未按这些内容执行。
meaning-running = 金额已预留。
meaning-unknown = 该服务尚未告知是否已执行。在此之前，金额将保持预留。
meaning-done = 该服务已执行此操作。
meaning-not-done = 该服务未执行此操作，没有产生花费。

## The account

account-title = 我的智能体
account-lead = 每个智能体可以做什么、做过什么、收到过什么。
account-waiting = 等待你批准
account-unverified = 未经验证：名称是它自己起的
account-empty = 没有智能体拥有访问权限
account-empty-lead = 当你允许某个智能体使用服务后，它会显示在这里。
account-more = 其他授权
account-lately = 最近的活动
operated-by = 运营方：{ $operator }
chart-calls = 14 天内 { $count } 次调用
chart-refused = { $count } 次被拒
grant-active = 生效中
grant-unclaimed = 智能体尚未领取
grant-expired = 已过期
grant-revoked = 已撤销
grant-since = 授权时间：{ $when }。
grant-until = 结束时间：{ $when }。
grant-endless = 在你撤销前一直有效。
grant-open = 管理
grant-history = 查看记录
through = ，经由 { $name }
spending = 花费与批准
spending-earlier = 更早的花费
revoke = 撤销
revoked = 已撤销。{ $agent } 不能再使用该授权。
revoke-all = 撤销所有智能体的授权
revoke-all-lead = 所有智能体将在一秒内失去访问权限，之后须重新向你申请。
revoke-all-confirm = 确认全部撤销
narrow = 收窄此授权
narrow-lead = 取消勾选不再允许的内容，其余部分照常可用。它若想恢复，须重新向你申请。
narrow-save = 保存收窄后的授权
end-unchanged = 保持不变
end-task = 一小时后
end-day = 一天后
end-month = 30 天后

## Activity

activity-lead = 你的智能体做过或尝试过什么，以及你作出的决定。时间按 { $zone } 显示。
activity-all = 全部活动
activity-matching = 符合条件的活动
activity-earlier = 更早的活动
activity-none = 没有可显示的内容。
filter = 筛选
filter-agent = 智能体
filter-service = 服务
filter-outcome = 结果
filter-from = { $day }起
filter-to = 至{ $day }
filter-grant = 单项授权
filter-any = 不限
filter-apply = 查看
filter-clear = 清除
filter-bad-day = 请按年、月、日填写日期，例如 2027-03-02。
filter-bad-outcome = 请从列表中选择一种结果。
filter-backwards = 结束日期早于开始日期。
kind-done = 已完成
kind-refused = 被拒
kind-asked = 请求批准
kind-failed = 失败
kind-own = 决定与账户变动
export-csv = 下载 CSV
export-json = 下载 JSON
export-hint = 两种文件都包含符合筛选条件的活动。JSON 还包含你的授权、规则和花费。
action-unknown = 该服务未提供的操作
story-done = { $agent } 读取了{ $service }：{ $action }
story-changed = { $agent } 在{ $service }中作了更改：{ $action }
story-started = { $agent } 在{ $service }中开始了操作：{ $action }
story-refused = { $agent } 在{ $service }被拦下：{ $action }
story-asked = { $agent } 在{ $service }请求你批准：{ $action }
story-failed = { $agent } 对{ $service }的调用失败或中断：{ $action }
story-delegated = { $agent } 把{ $service }的部分权限交给了子智能体
story-token-refused = { $agent } 未能续期或转交{ $service }的访问权限
story-allowed = 你允许了 { $agent } 使用{ $service }
story-denied = 你拒绝了 { $agent } 使用{ $service }
story-turned-away = { $agent } 使用{ $service }的请求已被驳回
story-approved = 你批准了 { $agent } 在{ $service }的操作：{ $action }
story-signed = 你用通行密钥批准了 { $agent } 在{ $service }的操作：{ $action }
story-declined = 你拒绝了 { $agent } 在{ $service }的操作：{ $action }
story-limits = 你更改了 { $agent } 在{ $service }的限额
story-budget = 你更改了所有智能体的总预算
story-narrowed = 你收窄了 { $agent } 对{ $service }的权限
story-narrowed-rule = 你的规则收窄了 { $agent } 对{ $service }的权限
story-performed = 经确认，{ $service }已为 { $agent } 执行：{ $action }
story-not-performed = 经确认，{ $service }未为 { $agent } 执行：{ $action }
story-revoked-user = 你撤销了 { $agent } 对{ $service }的授权
story-revoked-operator = 管理员撤销了 { $agent } 对{ $service }的授权
story-revoked-agent = { $agent } 放弃了对{ $service }的授权
story-revoked-rule = 你的规则终止了 { $agent } 对{ $service }的授权
story-revoked-token = { $agent } 放弃了{ $service }的一个令牌
story-revoked-theft = { $agent } 对{ $service }的授权已被撤销，因为它的授权码或令牌可能已被盗用
story-login = 你使用密码登录
story-login-passkey = 你使用通行密钥登录
story-login-provider = 你通过 { $action } 登录
story-login-refused = 有人尝试以你的身份登录，但未成功
story-rules = 你更改了规则
story-password = 你设置了新密码
story-email = 你更改了电子邮箱
story-logins-end = 你退出了一个或多个设备上的登录
story-passkey-add = 你添加了通行密钥
story-passkey-remove = 你移除了通行密钥
story-passkey-require = 你要求每次批准都使用通行密钥
story-passkey-waive = 你不再要求每次批准都使用通行密钥
story-user-add = 管理员创建了你的账户
story-user-reset = 管理员生成了为你设置密码的链接
story-user-email = 管理员设置了你的电子邮箱
story-user-disable = 管理员停用了你的账户，所有授权随之结束
story-user-enable = 管理员启用了你的账户
story-user-remove-passkeys = 管理员移除了你的通行密钥
story-account = 你的账户发生了变动
note-sub-agent = 子智能体：{ $name }
note-received = 收到：{ $details }
note-may-receive = 可能收到：{ $details }
why-insufficient_scope = 你没有允许此操作。
why-invalid_scope = 它请求的内容超出了你的授权。
why-invalid_token = 它的令牌已失效。
why-invalid_grant = 它的授权已结束，或它无法证明自己持有授权。
why-invalid_request = 它提交了该服务不允许智能体提交的内容。
why-limit_exceeded = 这超出了你设置的限额。
why-rate_limited = 它的调用过于频繁。
why-person_only = 此操作只能由你本人执行。
why-access_denied = 它无权执行此操作。

## Rules

rules-title = 长期规则
rules-lead = 规则适用于所有智能体：对现有授权在一秒内生效，对今后的申请同样有效。
rules-longest = 授权的最长有效期
rules-longest-hint = 从授权之时算起，已超过该期限的授权会立即结束。
longest-task = 一小时
longest-day = 一天
longest-month = 30 天
longest-forever = 不限
rules-never-scope = 永不允许
rules-never-detail = 永不共享
rules-count = { $count } 条规则
rules-save = 保存规则
rules-footnote = 不剩任何权限的授权会随之终止。取消规则不会恢复任何权限，智能体须重新向你申请。

## Settings

budget-title = 所有智能体的总预算
budget-lead = 它与各智能体自己的限额同时生效，并会拒绝其他币种的花费。留空表示不设预算。
budget-save = 保存预算
email-title = 邮件通知
email-lead = 有操作等待批准、预算即将用完或智能体的授权即将到期时通知你。
email-current = 通知将发往 { $address }。留空可停止通知。
email-confirm = 将通知发往 { $address }？
email-use = 使用此邮箱
email-save = 保存邮箱
zone-lead = 显示时间所用的时区
zone-browser = 自动
zone-save = 保存时区

## Security

confirm-title = 确认是你本人
confirm-lead = 更改通行密钥或邮箱以及删除账户，都需要你在最近十分钟内验证过身份。
confirm-passkey = 用通行密钥确认
confirm-login = 重新登录
needs-fresh = 未作任何更改：请先确认是你本人。
passkeys = 通行密钥
passkeys-lead = 使用指纹、面容或屏幕锁登录，并为批准签名。
passkeys-lead-approvals = 使用指纹、面容或屏幕锁为批准签名。
passkeys-unavailable = 本站使用 IP 地址而非域名，因此浏览器无法为其创建通行密钥。
passkey-add = 添加通行密钥
passkey-unnamed = 通行密钥
passkey-added = 添加时间：{ $when }。
passkey-used = 上次使用：{ $when }。
passkey-last = 未作任何更改：你的批准需要通行密钥，请先取消该要求，再移除最后一个通行密钥。
passkey-none = 未作任何更改：请先添加通行密钥。
require-on = 每次批准都需要通行密钥。
require-off = 仅在服务要求时，批准才需要通行密钥。
require-start = 始终要求
require-stop = 取消要求
password-change = 更改密码
password-change-lead = 至少 8 个字符。更改密码后，其他设备将退出登录。
logins = 你的登录
logins-end = 退出其他所有登录
login-end = 退出
login-this = 此浏览器
login-since = { $how }，{ $when }
browser-unknown = 未知浏览器
method-password = 使用密码
method-passkey = 使用通行密钥
method-provider = 通过 { $name }
erase-title = 删除账户
erase-lead = 所有智能体都将失去访问权限，你在本站的授权、规则、花费和活动记录都会被删除。各服务和智能体已持有的数据不受影响。
erase-export = 先下载你的数据。
erase-sure = 我明白此操作无法撤回
erase-unsure = 尚未删除：请先勾选确认。
erase = 删除我的账户

## E-mail

mail-waiting-subject = { $agent } { $count ->
    [0] 请求你批准
   *[other] 仍在等待你批准
    }
mail-waiting-text =
    尚未执行任何操作。要查看详情并批准或拒绝，请打开
    { $link }

    { $agent } 想要执行：
    { $summary }

    如果你不作处理，此操作将于 { $end } 被阻止。
mail-budget-subject = { $whose ->
    [all] 所有智能体的总预算即将用完
   *[own] { $agent } 的预算即将用完
    }
mail-budget-text =
    { $period ->
    [day] 每日
    [week] 每周
    [month] 每月
   *[total] 总
    }预算 { $budget } 中已花费或预留 { $spent }。要查看明细，请打开
    { $account }
mail-ending-subject = { $agent } 的授权将在三天后到期
mail-ending-text =
    它对 { $service } 的授权将于 { $end } 到期，之后须重新向你申请。要立即结束授权，请打开
    { $account }
mail-confirm-subject = 请确认你的电子邮箱
mail-confirm-text =
    要用此邮箱接收有关智能体的通知，请打开
    { $link }

    如果这不是你本人的操作，请忽略此邮件。
mail-passkey-subject = 你在 { $brand } 的账户新增了通行密钥
mail-passkey-text =
    你的通行密钥列表见
    { $link }

    如果这不是你本人添加的，请更改密码，并请管理员移除这些通行密钥。
mail-invitation-subject = { $brand } 邀请你加入
mail-invitation-text =
    你在 { $brand } 的用户名是 { $name }。要设置密码，请打开
    { $link }

    此链接只能使用一次，有效期至 { $end }。
mail-reset-subject = 重置你在 { $brand } 的密码
mail-reset-text =
    要为 { $name } 设置新密码，请打开
    { $link }

    此链接只能使用一次，有效期至 { $end }。如果这不是你本人的操作，请忽略此邮件。

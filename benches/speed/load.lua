-- wrk's requests, and the check of every response. Arguments: MODE GIVEN TOKEN_FILE
--   credentials  GIVEN is the Authorization header
--   refresh      the same; each refresh token is sent once, and its successor joins the queue
--   read         GIVEN is the exact body to expect; the access tokens are sent in turn
--   mcp          the same, for a tool call
--   order        the same, for an order
--   introspect   GIVEN is the Authorization header; the tokens are sent in turn
--   keyed        each line is a DPoP proof and a form, and is sent once
--   proven       as read, but each line is a DPoP proof and its token, and is sent once
-- luacheck: globals wrk setup init request response done wrong

local FORM = "application/x-www-form-urlencoded"
local threads, queue, sent, queued = {}, {}, 0, 0
wrong = 0

local function push(item)
  queued = queued + 1
  queue[queued] = item
end

local function next_in_turn()
  sent = sent % queued + 1
  return queue[sent]
end

local function post(authorization, body)
  local headers = { Authorization = authorization, ["Content-Type"] = FORM }
  return wrk.format("POST", nil, headers, body)
end

local function has_token(body)
  return body:find('"access_token":"eyJ', 1, true)
end

local modes = {}

function modes.credentials(authorization)
  local only = post(authorization, "grant_type=client_credentials&scope=holidays:read")
  return function() return only end, has_token
end

function modes.refresh(authorization, file)
  local seen = {}
  for token in io.lines(file) do
    seen[token] = true
    push(token)
  end
  local function next_request()
    sent = sent + 1
    return post(authorization, "grant_type=refresh_token&refresh_token=" .. queue[sent])
  end
  local function is_right(body)
    local successor = body:match('"refresh_token":"([^"]+)"')
    if not successor or seen[successor] then return false end
    seen[successor] = true
    push(successor)
    return has_token(body)
  end
  return next_request, is_right
end

local function in_turn(expected, file, method, headers, message)
  for token in io.lines(file) do
    headers.Authorization = "Bearer " .. token
    push(wrk.format(method, nil, headers, message))
  end
  return next_in_turn, function(body) return body == expected end
end

function modes.read(expected, file)
  return in_turn(expected, file, "GET", {})
end

function modes.mcp(expected, file)
  local headers = {
    ["Content-Type"] = "application/json",
    Accept = "application/json, text/event-stream",
    ["MCP-Protocol-Version"] = "2025-11-25",
  }
  local call = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"list_events","arguments":{"to":"9"}}}'
  return in_turn(expected, file, "POST", headers, call)
end

function modes.order(expected, file)
  local order = '{"item":"a book","amount":"10.00","currency":"EUR","merchant":"Corner Books"}'
  return in_turn(expected, file, "POST", { ["Content-Type"] = "application/json" }, order)
end

function modes.introspect(authorization, file)
  for token in io.lines(file) do push(post(authorization, "token=" .. token)) end
  return next_in_turn, function(body) return body:find('"active":true', 1, true) end
end

-- If the lines run out they are sent again, which a server that refuses replays reports as wrong.
local function with_proofs(file, format)
  for line in io.lines(file) do push(format(line:match("(%S+) (%S+)"))) end
  return next_in_turn
end

function modes.keyed(_, file)
  local function format(proof, form)
    return wrk.format("POST", nil, { DPoP = proof, ["Content-Type"] = FORM }, form)
  end
  return with_proofs(file, format), function(body) return has_token(body) and body:find('"DPoP"', 1, true) end
end

function modes.proven(expected, file)
  local function format(proof, token)
    return wrk.format("GET", nil, { DPoP = proof, Authorization = "DPoP " .. token })
  end
  return with_proofs(file, format), function(body) return body == expected end
end

local next_request, is_right

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  next_request, is_right = modes[args[1]](args[2], args[3])
end

function request()
  return next_request()
end

function response(status, _, body)
  if status ~= 200 or not is_right(body) then wrong = wrong + 1 end
end

function done(summary)
  local errors = summary.errors
  local failed = threads[1]:get("wrong") + errors.connect + errors.read + errors.write + errors.timeout
  print(string.format("[%d, %f, %d]", summary.requests, summary.duration / 1e6, failed))
end

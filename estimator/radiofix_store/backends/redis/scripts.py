"""The Lua scripts, each atomic within one hash tag.

They are sent whole with EVAL: a server's script cache does not outlive a restart or failover.
"""

from radiofix_store.backends.base import STAMP_BYTES

ALLOW_FULL = "#!lua flags=allow-oom"
_FIELD_BYTES = 100  # of Redis's own, for a field of a hash

# KEYS: states, deadlines, outbox, log, backlog.
# ARGV: when to resend the outbox, and the writes as msgpack.
COMMIT = f"""
local applied = {{}}
for i, write in ipairs(cmsgpack.unpack(ARGV[2])) do
  local device, expected, state, deadline, outbox, entry, parked, taken = unpack(write)
  local stamp = (redis.call('HGET', KEYS[1], device) or ''):sub(1, {STAMP_BYTES})
  if stamp == expected then
    if state == '' then
      redis.call('HDEL', KEYS[1], device)
      redis.call('ZREM', KEYS[2], device)
    else
      redis.call('HSET', KEYS[1], device, state)
      redis.call('ZADD', KEYS[2], deadline, device)
    end
    for _, one in ipairs(outbox) do redis.call('ZADD', KEYS[3], ARGV[1], device .. '/' .. one) end
    if entry ~= '' then redis.call('XADD', KEYS[4], '1-*', device, entry) end
    for _, one in ipairs(parked) do redis.call('ZADD', KEYS[5], 0, device .. '/' .. one) end
    for _, one in ipairs(taken) do redis.call('ZREM', KEYS[5], device .. '/' .. one) end
  end
  applied[i] = (stamp == expected or stamp == state:sub(1, {STAMP_BYTES})) and 1 or 0
end
return applied
"""

# The log's scripts have the KEYS: a stream, and its cursors.

# ARGV: the reader, and for READ the most to take.
_UNREAD = (
    "redis.call('XRANGE', KEYS[1], '(' .. (redis.call('HGET', KEYS[2], ARGV[1]) or '0-0'), '+'"
)
READ = f"return {_UNREAD}, 'COUNT', ARGV[2])"
LAG = f"""
local first = {_UNREAD}, 'COUNT', 1)[1]
if not first then return 0 end
local last = redis.call('XREVRANGE', KEYS[1], '+', '-', 'COUNT', 1)[1]
return math.min(last[1]:sub(3) - first[1]:sub(3) + 1, redis.call('XLEN', KEYS[1]))
"""

# The rest run on a full server too: they delete, or replace entries of the log by smaller ones.

# ARGV: an entry's number and content, then each reader and whether it has passed that entry.
# After a failover or a wipe, the number may be another entry's.
ADVANCE = """#!lua flags=allow-oom
local id = '1-' .. ARGV[1]
local entry, least = redis.call('XRANGE', KEYS[1], id, id)[1], math.huge
if not entry or entry[2][2] ~= ARGV[2] then return end
for i = 3, #ARGV, 2 do
  local cursor = tonumber((redis.call('HGET', KEYS[2], ARGV[i]) or '1--1'):sub(3))
  if ARGV[i + 1] == '1' and cursor < tonumber(ARGV[1]) then
    cursor = tonumber(ARGV[1])
    redis.call('HSET', KEYS[2], ARGV[i], id)
  end
  least = math.min(least, cursor)
end
redis.call('XTRIM', KEYS[1], 'MINID', string.format('1-%d', least + 1))
"""

# ARGV: the device. The stream is made anew: XDEL and XTRIM only mark an entry, and its bytes stay
# in memory and in snapshots for as long as a neighbour does.
ERASE = """#!lua flags=allow-oom
if redis.call('EXISTS', KEYS[1]) == 0 then return end
local entries = redis.call('XRANGE', KEYS[1], '-', '+')
local last = redis.call('XADD', KEYS[1], '1-*', '', '')
redis.call('DEL', KEYS[1])
for _, entry in ipairs(entries) do
  if entry[2][1] ~= ARGV[1] then redis.call('XADD', KEYS[1], entry[1], unpack(entry[2])) end
end
redis.call('XDEL', KEYS[1], redis.call('XADD', KEYS[1], last, '', ''))
"""

# KEYS: the lock, the version. ARGV: the writer's token, the lease in milliseconds.
LOCK = """#!lua flags=allow-oom
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return false end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return redis.call('GET', KEYS[2]) or ''
"""

# KEYS: the lock. ARGV: the writer's token.
UNLOCK = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"

# KEYS: the version, the sizes, then each table that changes. ARGV: the version that was read, the
# new one, then for each table its name, whether to empty it first, and its fields, as msgpack.
ARCHIVE = f"""#!lua flags=allow-oom
local version = redis.call('GET', KEYS[1]) or ''
if version ~= ARGV[1] then return version == ARGV[2] end
redis.call('SET', KEYS[1], ARGV[2])
for i = 3, #KEYS do
  local name, drop, fields = unpack(cmsgpack.unpack(ARGV[i]))
  local size = drop and 0 or tonumber(redis.call('HGET', KEYS[2], name) or 0)
  if drop then redis.call('UNLINK', KEYS[i]) end
  for field, value in pairs(fields) do
    size = size + #value - redis.call('HSTRLEN', KEYS[i], field)
    if value == '' then size = size - {_FIELD_BYTES} * redis.call('HDEL', KEYS[i], field)
    else size = size + {_FIELD_BYTES} * redis.call('HSET', KEYS[i], field, value) end
  end
  if size > 0 then redis.call('HSET', KEYS[2], name, size)
  else redis.call('HDEL', KEYS[2], name) end
end
return 1
"""

# KEYS: sorted sets by time. ARGV: now, the end of the lease, the most to take from each.
CLAIM = """
local claimed = {}
for i, key in ipairs(KEYS) do
  claimed[i] = redis.call('ZRANGEBYSCORE', key, '-inf', ARGV[1], 'LIMIT', 0, ARGV[3])
  for _, member in ipairs(claimed[i]) do redis.call('ZADD', key, ARGV[2], member) end
end
return claimed
"""

# KEYS: a hash or stream for each step. ARGV: for each step its action, field and value.
WRITE = """
for i, key in ipairs(KEYS) do
  local action, field, value = ARGV[3 * i - 2], ARGV[3 * i - 1], ARGV[3 * i]
  if action == 'set' then redis.call('HSET', key, field, value)
  elseif action == 'append' then redis.call('XADD', key, '1-*', field, value)
  elseif action == 'delete' then redis.call('HDEL', key, field)
  elseif (redis.call('HGET', key, field) or '') ~= value then return 0 end
end
return 1
"""

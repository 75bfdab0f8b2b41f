"""The Lua scripts, each atomic within one hash tag.

They are sent whole with EVAL: a server's script cache does not outlive a restart or failover.
"""

from radiofix_store.backends.base import STAMP_BYTES

_FIELD_BYTES = 100  # of Redis's own, for a field of a hash

# KEYS: states, deadlines, outbox, journal, backlog, feed.
# ARGV: when to resend the outbox, and the writes as msgpack.
COMMIT = f"""
local applied = {{}}
for i, write in ipairs(cmsgpack.unpack(ARGV[2])) do
  local device, expected, state, deadline, outbox, journal, rev, parked, taken, fed = unpack(write)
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
    for _, one in ipairs(fed and outbox or {{}}) do redis.call('ZADD', KEYS[6], rev, one) end
    if journal ~= '' then redis.call('ZADD', KEYS[4], rev, journal) end
    for _, one in ipairs(parked) do redis.call('ZADD', KEYS[5], 0, device .. '/' .. one) end
    for _, one in ipairs(taken) do redis.call('ZREM', KEYS[5], device .. '/' .. one) end
  end
  applied[i] = (stamp == expected or stamp == state:sub(1, {STAMP_BYTES})) and 1 or 0
end
return applied
"""

# The archive's scripts run on a full server too: they replace entries of the journal by smaller
# ones, or delete.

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

# KEYS: the index and the size of history of format 1, then the chunks to remove.
DROP_CHUNKS = """
redis.call('DEL', unpack(KEYS, 2))
redis.call('ZREM', KEYS[1], unpack(KEYS, 3))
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

# KEYS: a hash for each step. ARGV: for each step its action, field and value.
WRITE = """
for i, key in ipairs(KEYS) do
  local action, field, value = ARGV[3 * i - 2], ARGV[3 * i - 1], ARGV[3 * i]
  if action == 'set' then redis.call('HSET', key, field, value)
  elseif action == 'delete' then redis.call('HDEL', key, field)
  elseif (redis.call('HGET', key, field) or '') ~= value then return 0 end
end
return 1
"""

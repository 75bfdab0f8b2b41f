"""The Lua scripts, each atomic within one hash tag.

They are sent whole with EVAL: a server's script cache does not outlive a restart or failover.
"""

from radiofix_store.backend import STAMP_BYTES

_CHUNK_OVERHEAD = 250  # bytes of Redis's own for a key and its entry in the index

# KEYS: index, size, then the chunks.
_APPEND = f"""
local grown = 0
local function append(key, minute, entries)
  if redis.call('APPEND', key, entries) == #entries then
    redis.call('ZADD', KEYS[1], minute, key)
    grown = grown + {_CHUNK_OVERHEAD}
  end
  grown = grown + #entries
end
"""

# KEYS: index, size, states, deadlines, outbox, then each chunk that a write appends to.
# ARGV: the minute, when to resend the outbox, and the writes as msgpack.
COMMIT = f"""{_APPEND}
local applied, last = {{}}, 5
for i, write in ipairs(cmsgpack.unpack(ARGV[3])) do
  local device, expected, state, deadline, points, events, outbox = unpack(write)
  local stamp = (redis.call('HGET', KEYS[3], device) or ''):sub(1, {STAMP_BYTES})
  local fresh = stamp == expected
  if fresh and state == '' then
    redis.call('HDEL', KEYS[3], device)
    redis.call('ZREM', KEYS[4], device)
  elseif fresh then
    redis.call('HSET', KEYS[3], device, state)
    redis.call('ZADD', KEYS[4], deadline, device)
  end
  for _, entries in ipairs({{points, events}}) do
    if entries ~= '' then
      last = last + 1
      if fresh then append(KEYS[last], ARGV[1], entries) end
    end
  end
  for _, message in ipairs(fresh and outbox or {{}}) do
    redis.call('ZADD', KEYS[5], ARGV[2], device .. '/' .. message)
  end
  applied[i] = (fresh or stamp == state:sub(1, {STAMP_BYTES})) and 1 or 0
end
if grown > 0 then redis.call('INCRBY', KEYS[2], grown) end
return applied
"""

# KEYS: index, size, one chunk. ARGV: its minute, the entries.
APPEND = f"""{_APPEND}
append(KEYS[3], ARGV[1], ARGV[2])
redis.call('INCRBY', KEYS[2], grown)
"""

# KEYS: index, size, then the chunks to remove. It deletes first, so it works on a full server.
DROP = f"""
for i = 3, #KEYS do
  if redis.call('ZREM', KEYS[1], KEYS[i]) == 1 then
    redis.call('DECRBY', KEYS[2], redis.call('STRLEN', KEYS[i]) + {_CHUNK_OVERHEAD})
    redis.call('DEL', KEYS[i])
  end
end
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

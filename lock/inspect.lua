-- This script describes a lock, and may then remove its holders. script.lua explains the keys.
--
-- KEYS  the lock, and its queue
-- ARGV  "release" to remove the holders, or "show"
--
-- Returns the number of waiters, and then each holder's id and the ms left of its lease.
local value, packed_queue = redis.call('GET', KEYS[1]), redis.call('GET', KEYS[2])
local state = packed_queue and cmsgpack.unpack(packed_queue) or {{}, {}}
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local reply = {0}
for _, waiter in ipairs(state[1]) do
  if waiter.expires > now then reply[1] = reply[1] + 1 end
end

local function add_holder(id, lease)
  table.insert(reply, id)
  table.insert(reply, lease)
end
if value == 'readers' then
  for _, reader in ipairs(state[2]) do
    if reader.expires > now then add_holder(reader.id, reader.expires - now) end
  end
elseif value then
  add_holder(value, redis.call('PTTL', KEYS[1]))
end

-- The list of readers counts only while the lock's own key says so.
if ARGV[1] == 'release' then redis.call('DEL', KEYS[1]) end
return reply

-- This script takes, renews and releases locks, for any number of requests in one run. No
-- request undoes a newer one, however often or late it arrives.
--
-- KEYS, two for each request, and after them the counter if a token is asked for:
--   the lock, whose value is a writer's id, READERS, or a stock redsync mutex's value
--   its queue: the waiters and the readers, in MessagePack; absent when there are none
-- ARGV, one for each request, of these words:
--   verb       write, read, release, renew, check or token. "read/N" is a permit of a
--              semaphore: a read that waits until there are fewer than N readers
--   id         "<Locker's id>:<number of the try>"
--   amount     the lease in ms, or the least value of the token
--   first      the number at which the caller's attempt, its series of tries, began
--   entry_ttl  how long an entry in the queue lasts, in ms
--   since      when the caller began to wait, in microseconds on its own clock
--   age        how many microseconds ago that was, or -1 to rank the caller by since
--   prefix     the rest, if any: the prefix of the Locker's channel
--
-- Returns a number for each request: the token, or 0 if the lock is not the caller's. For
-- the other verbs, the sum of 1 if the caller has the lock now, 2 if it had it before,
-- 4 if anyone waits for it, and 8 if Redis refused the message to a waiter that got the lock.
local READERS = 'readers'

-- wake tells a waiter that it has the lock, and returns false if Redis refuses the message.
local function wake(entry, key)
  local name, number = string.match(entry.id, '^(.*):(%d+)$')
  local channel = (entry.prefix or '') .. 'lock:wake:' .. name
  return type(redis.pcall('PUBLISH', channel, number .. ' ' .. key)) == 'number'
end

-- next_token raises the counter to at least floor, and returns it.
local function next_token(counter, floor)
  local token = math.max((tonumber(redis.call('GET', counter)) or 0) + 1, floor)
  redis.call('SET', counter, string.format('%.0f', token), 'EX', 7 * 86400) -- by then the clock has passed it
  return token
end

local function handle_request(key, queue_key, value, packed_queue, request)
  if not value then
    redis.call('GET', key) -- fails on a key of another type, which MGET passes over
  end
  local clock = redis.call('TIME')
  local micros = clock[1] * 1000000 + clock[2]
  local now = math.floor(micros / 1000)
  local verb, locker, digits, amount, first, entry_ttl, since, age, prefix =
    string.match(request, '^(%S+) (%S+:)(%d+) (%d+) (%d+) (%d+) (%S+) (%S+) ?(.*)$')
  local id, number = locker .. digits, tonumber(digits)
  amount, first, since, age = tonumber(amount), tonumber(first), tonumber(since), tonumber(age)

  -- own_number returns the try number in an id of the caller's Locker, and nil for any other
  -- id.
  local function own_number(other)
    return string.sub(other, 1, #locker) == locker and tonumber(string.sub(other, #locker + 1)) or nil
  end

  local function unexpired(entries)
    local kept = {}
    for _, entry in ipairs(entries) do
      if entry.expires > now then kept[#kept + 1] = entry end
    end
    return kept
  end

  local state = packed_queue and cmsgpack.unpack(packed_queue) or {{}, {}}
  local queue = unexpired(state[1])
  local readers = value == READERS and unexpired(state[2]) or {}
  local writer = value and value ~= READERS and {id = value} or nil

  local function find_hold()
    if writer and writer.id == id then return writer end
    for _, reader in ipairs(readers) do
      if reader.id == id then return reader end
    end
  end

  local function latest_expiry(entries, expires)
    for _, entry in ipairs(entries) do expires = math.max(expires, entry.expires) end
    return expires
  end

  local function save()
    if writer then
      if writer.expires then redis.call('SET', key, writer.id, 'PX', writer.expires - now) end
    elseif #readers > 0 then
      redis.call('SET', key, READERS, 'PX', latest_expiry(readers, now) - now)
    elseif value then
      redis.call('DEL', key)
    end
    if #queue + #readers > 0 then
      redis.call('SET', queue_key, cmsgpack.pack({queue, readers}), 'PX', latest_expiry(queue, latest_expiry(readers, now)) - now)
    elseif packed_queue then
      redis.call('DEL', queue_key)
    end
  end

  local held = find_hold()
  if verb == 'token' then
    if not held then return 0 end
    return next_token(KEYS[#KEYS], math.max(micros, amount))
  elseif verb == 'check' then
    return held and 3 or 0
  elseif held and verb ~= 'release' then -- a renewal, or a try that is repeated
    held.expires = now + amount
    save()
    return #queue > 0 and 7 or 3
  elseif verb == 'renew' then
    return 0
  end

  -- Remove the Locker's older hold and queue entry, which this request replaces. `granted`
  -- means that the lock was handed to this same attempt since its last try. `superseded` means
  -- that a newer request of the Locker got here first.
  local held_before, granted, old_entry, superseded = false, false, nil, false
  local writer_number = writer and own_number(writer.id)
  if writer_number and writer_number <= number then
    writer, held_before, granted = nil, true, writer_number >= first
  elseif writer_number then
    superseded = true
  end
  for i = #readers, 1, -1 do
    local n = own_number(readers[i].id)
    if n and n >= first and n <= number then
      table.remove(readers, i)
      held_before, granted = true, true
    end
  end
  for i = #queue, 1, -1 do
    local n = own_number(queue[i].id)
    if n and n <= number then
      old_entry = table.remove(queue, i)
    elseif n then
      superseded = true
    end
  end

  if verb ~= 'release' and not superseded then
    -- The queue is sorted by rank, the time of arrival. One Redis measures it on its own
    -- clock, and puts a caller that was already granted the lock first. The nodes of a quorum
    -- must agree on the order, so they use the caller's clock, and a lock that only a minority
    -- granted goes back to whoever came first.
    local rank = since
    if age >= 0 then
      rank = granted and 0 or micros - age
      if old_entry and old_entry.since == since then rank = math.min(rank, old_entry.rank) end
    end
    local at = #queue + 1
    while at > 1 and (queue[at - 1].rank > rank or queue[at - 1].rank == rank and queue[at - 1].id > id) do
      at = at - 1
    end
    local permits = tonumber(string.match(verb, '^read/(%d+)$') or '')
    table.insert(queue, at, {
      id = id, read = verb ~= 'write', permits = permits, lease = amount, since = since, rank = rank,
      expires = now + entry_ttl, prefix = prefix ~= '' and prefix or nil,
    })
  end

  local function has_room_for(entry)
    if entry.permits then return #readers < entry.permits end
    return entry.read or #readers == 0
  end

  -- Hand the lock on: to one writer, or to the readers at the head of the queue.
  local refused = false
  while queue[1] and not writer and has_room_for(queue[1]) do
    local head = table.remove(queue, 1)
    local grant = {id = head.id, expires = now + head.lease}
    if head.id ~= id then
      grant.expires = math.min(grant.expires, head.expires) -- short, since the waiter may have died
      if not wake(head, key) then refused = true end -- the waiter finds the grant when it polls
    end
    if head.read then readers[#readers + 1] = grant else writer = grant end
  end
  save()
  return (find_hold() and 1 or 0) + (held_before and 2 or 0) + (#queue > 0 and 4 or 0) + (refused and 8 or 0)
end

local replies = {}
for i, request in ipairs(ARGV) do
  local key, queue_key = KEYS[2 * i - 1], KEYS[2 * i]
  local found = redis.call('MGET', key, queue_key)
  local value, packed_queue = found[1], found[2]
  local verb, id, lease = string.match(request, '^(%S+) (%S+) (%S+)')
  -- With no queue, taking and releasing are what redsync does: SET NX PX, and DEL if the value
  -- matches.
  if not packed_queue and not value and verb == 'write' and redis.call('SET', key, id, 'NX', 'PX', lease) then
    replies[i] = 1
  elseif not packed_queue and value == id and verb == 'release' then
    redis.call('DEL', key)
    replies[i] = 2
  else
    replies[i] = handle_request(key, queue_key, value, packed_queue, request)
  end
end
return replies

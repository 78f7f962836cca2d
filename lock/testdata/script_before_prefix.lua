-- Everything that changes a lock, for any number of requests. No request undoes a newer
-- one, however often or late it arrives.
--
-- KEYS, two for each request, and after them the counter if a token is asked for:
--   the lock: a writer's id, READERS, or a stock redsync value
--   its waiters and readers, in MessagePack; absent when there are none
-- ARGV, one for each request, of these words:
--   verb    write, read, release, renew or token
--   id      "<locker>:<number>"
--   amount  the lease in ms, or the token's floor
--   first   the first number of the pursuit that the id belongs to
--   place   how long a place in the queue lasts, in ms
--   since   when the caller began to wait, in microseconds on its own clock
--   age     how many microseconds ago that was, or -1 to rank the caller by since
--
-- Returns a number for each request: the token, or 0 if the lock is not the caller's. For
-- the other verbs, the sum of 1 if the caller has the lock now, 2 if it had it before, and
-- 4 if anyone waits for it.
local READERS = 'readers'

local function serve(key, side, value, packed, request)
  if not value then
    redis.call('GET', key) -- fails on a key of another type, which MGET passes over
  end
  local clock = redis.call('TIME')
  local micros = clock[1] * 1000000 + clock[2]
  local now = math.floor(micros / 1000)
  local verb, locker, digits, amount, first, place_ms, since, age =
    string.match(request, '^(%S+) (%S+:)(%d+) (%d+) (%d+) (%d+) (%S+) (%S+)$')
  local id, number = locker .. digits, tonumber(digits)
  amount, first, since, age = tonumber(amount), tonumber(first), tonumber(since), tonumber(age)

  -- own returns the number in an id of the caller's Locker, and nil for any other.
  local function own(other)
    return string.sub(other, 1, #locker) == locker and tonumber(string.sub(other, #locker + 1)) or nil
  end

  local function unexpired(entries)
    local kept = {}
    for _, entry in ipairs(entries) do
      if entry.expires > now then kept[#kept + 1] = entry end
    end
    return kept
  end

  local state = packed and cmsgpack.unpack(packed) or {{}, {}}
  local queue = unexpired(state[1])
  local readers = value == READERS and unexpired(state[2]) or {}
  local writer = value and value ~= READERS and {id = value} or nil

  local function holding()
    if writer and writer.id == id then return writer end
    for _, reader in ipairs(readers) do
      if reader.id == id then return reader end
    end
  end

  local function latest(entries, expires)
    for _, entry in ipairs(entries) do expires = math.max(expires, entry.expires) end
    return expires
  end

  local function save()
    if writer then
      if writer.expires then redis.call('SET', key, writer.id, 'PX', writer.expires - now) end
    elseif #readers > 0 then
      redis.call('SET', key, READERS, 'PX', latest(readers, now) - now)
    elseif value then
      redis.call('DEL', key)
    end
    if #queue + #readers > 0 then
      redis.call('SET', side, cmsgpack.pack({queue, readers}), 'PX', latest(queue, latest(readers, now)) - now)
    elseif packed then
      redis.call('DEL', side)
    end
  end

  local held = holding()
  if verb == 'token' then
    if not held then return 0 end
    local token = math.max((tonumber(redis.call('GET', KEYS[#KEYS])) or 0) + 1, micros, amount)
    redis.call('SET', KEYS[#KEYS], string.format('%.0f', token), 'EX', 7 * 86400) -- by then the clock has passed it
    return token
  elseif held and verb ~= 'release' then -- a renewal, or a try that is repeated
    held.expires = now + amount
    save()
    return #queue > 0 and 7 or 3
  elseif verb == 'renew' then
    return 0
  end

  -- Take out what this command replaces. `granted` is a grant to this very pursuit, made
  -- while it was not looking.
  local had, granted, place, late = false, false, nil, false
  local written = writer and own(writer.id)
  if written and written <= number then
    writer, had, granted = nil, true, written >= first
  elseif written then
    late = true
  end
  for i = #readers, 1, -1 do
    local n = own(readers[i].id)
    if n and n >= first and n <= number then
      table.remove(readers, i)
      had, granted = true, true
    end
  end
  for i = #queue, 1, -1 do
    local n = own(queue[i].id)
    if n and n <= number then
      place = table.remove(queue, i)
    elseif n then
      late = true
    end
  end

  if verb ~= 'release' and not late then
    -- The nodes of a quorum must agree on the order, so they all rank by the caller's clock,
    -- and a grant on too few of them goes back to whoever came first.
    local rank = since
    if age >= 0 then
      rank = granted and 0 or micros - age
      if place and place.since == since then rank = math.min(rank, place.rank) end
    end
    local at = #queue + 1
    while at > 1 and (queue[at - 1].rank > rank or queue[at - 1].rank == rank and queue[at - 1].id > id) do
      at = at - 1
    end
    table.insert(queue, at, {
      id = id, read = verb == 'read', lease = amount, since = since, rank = rank, expires = now + place_ms,
    })
  end

  -- Hand the lock on: to one writer, or to every reader ahead of the next writer.
  while queue[1] and not writer and (queue[1].read or #readers == 0) do
    local head = table.remove(queue, 1)
    local grant = {id = head.id, expires = now + head.lease}
    if head.id ~= id then
      grant.expires = math.min(grant.expires, head.expires) -- it may be dead
      local name, n = string.match(head.id, '^(.*):(%d+)$')
      redis.pcall('PUBLISH', 'lock:wake:' .. name, n .. ' ' .. key) -- if refused, it polls
    end
    if head.read then readers[#readers + 1] = grant else writer = grant end
  end
  save()
  return (holding() and 1 or 0) + (had and 2 or 0) + (#queue > 0 and 4 or 0)
end

local replies = {}
for i, request in ipairs(ARGV) do
  local key, side = KEYS[2 * i - 1], KEYS[2 * i]
  local found = redis.call('MGET', key, side)
  local value, packed = found[1], found[2]
  local verb, id, lease = string.match(request, '^(%S+) (%S+) (%S+)')
  -- With nobody else about, this is all that redsync itself would do.
  if not packed and not value and verb == 'write' and redis.call('SET', key, id, 'NX', 'PX', lease) then
    replies[i] = 1
  elseif not packed and value == id and verb == 'release' then
    redis.call('DEL', key)
    replies[i] = 2
  else
    replies[i] = serve(key, side, value, packed, request)
  end
end
return replies

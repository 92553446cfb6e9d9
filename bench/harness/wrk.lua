-- Arguments: the method, the pipeline depth, and a body if there is one. Prints the result as JSON.
-- With $OTHER_PATH, one request in $ONE_IN goes there instead.
function init(args)
  wrk.method, wrk.body = args[1], args[3]
  local batch = string.rep(wrk.format(), tonumber(args[2]))
  if args[2] ~= "1" then
    request = function() return batch end
  elseif os.getenv("OTHER_PATH") then
    local other, period, count = wrk.format(nil, os.getenv("OTHER_PATH")), tonumber(os.getenv("ONE_IN")), 0
    request = function()
      count = count + 1
      return count % period == 0 and other or batch
    end
  end
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format(
    '{"replies":%d,"durationUs":%d,"badStatuses":%d,"socketErrors":%d,"p50Us":%d,"p99Us":%d}\n',
    summary.requests, summary.duration, errors.status, errors.connect + errors.read + errors.write + errors.timeout,
    latency:percentile(50), latency:percentile(99)))
end

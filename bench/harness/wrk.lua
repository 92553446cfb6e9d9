-- Arguments: the method, the pipeline depth, and a body if there is one. Prints the result as JSON.
function init(args)
  wrk.method, wrk.body = args[1], args[3]
  local batch = string.rep(wrk.format(), tonumber(args[2]))
  if args[2] ~= "1" then
    request = function() return batch end
  end
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format(
    '{"replies":%d,"durationUs":%d,"badStatuses":%d,"socketErrors":%d,"p50Us":%d,"p99Us":%d}\n',
    summary.requests, summary.duration, errors.status, errors.connect + errors.read + errors.write + errors.timeout,
    latency:percentile(50), latency:percentile(99)))
end

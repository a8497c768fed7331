-- A pending change, drawn in its file's buffer, with Keep and Discard for each hunk.
local marks = require('onyx.marks')
local api = vim.api
local M = {}

--- By client, the pushed list of changes. By buffer, the one that is drawn there.
local pending, shown = {}, {}

local function lines_of(text)
  local plain = type(text) == 'string' and text:gsub('\r\n', '\n') or ''
  return vim.split((plain:gsub('\n$', '')), '\n')
end

--- The first and last rows of a hunk. New lines hang from the row above them.
local function rows_of(hunk)
  local is_insertion = hunk.edits[1].oldEnd == hunk.oldStart
  local first = math.max(hunk.oldStart - (is_insertion and 1 or 0), 0)
  return first, math.max(hunk.oldEnd - 1, first)
end

local function hint(buffer, action)
  local key = require('onyx.keys').key_in(buffer, action)
  return key and ('%s %s'):format(key, action) or (':Onyx %s-hunk'):format(action)
end

local function draw(buffer, summary, change)
  marks.clear('change', { buffer = buffer })
  shown[buffer] = nil
  if summary and summary.status == 'conflict' then
    local text = 'Your edit conflicts with a pending change. See :Onyx changes diff'
    return marks.note(buffer, 0, text)
  end
  -- If the text has moved on, a newer state is on its way.
  local lines = api.nvim_buf_get_lines(buffer, 0, -1, true)
  if not (change and vim.deep_equal(lines_of(change.old), lines)) then
    return
  end
  shown[buffer] = change
  local new, keys = lines_of(change.new), hint(buffer, 'keep') .. ', ' .. hint(buffer, 'discard')
  for _, hunk in ipairs(change.hunks) do
    marks.note(buffer, (rows_of(hunk)), keys)
    for _, edit in ipairs(hunk.edits) do
      local added = vim.list_slice(new, edit.newStart + 1, edit.newEnd)
      marks.replacement(buffer, edit.oldStart, edit.oldEnd, added)
    end
  end
end

local function summary_of(client, buffer)
  local file = vim.fn.resolve(api.nvim_buf_get_name(buffer))
  return vim.iter(pending[client.id] or {}):find(function(summary)
    return vim.fs.normalize(vim.uri_to_fname(summary.uri)) == vim.fs.normalize(file)
  end)
end

local function refresh(buffer)
  local client = api.nvim_buf_is_loaded(buffer) and require('onyx.server').attached(buffer)
  local summary = client and summary_of(client, buffer)
  if not summary then
    shown[buffer] = nil
    return marks.clear('change', { buffer = buffer })
  end
  local latest = pending[client.id]
  client:request('onyx/change', { path = summary.path }, function(_, change)
    if pending[client.id] == latest and api.nvim_buf_is_loaded(buffer) then
      draw(buffer, summary, change)
    end
  end, buffer)
end

function M.update(client, changes)
  if not vim.deep_equal(changes, pending[client.id]) then
    pending[client.id] = changes
    vim.iter(vim.tbl_keys(client.attached_buffers)):each(refresh)
  end
end

function M.applies()
  return vim.b.onyx_client ~= nil or shown[api.nvim_get_current_buf()] ~= nil
end

--- On the hunk under the cursor. Elsewhere it only moves to the next, so nothing goes unseen.
function M.act(action)
  local client, change = require('onyx.server').client(), shown[api.nvim_get_current_buf()]
  if client and vim.b.onyx_client then
    return require('onyx.chat').send(client, '/' .. action)
  elseif not (client and change) then
    return vim.notify('No change is shown in this buffer.')
  end
  local row = vim.fn.line('.') - 1
  local hunk = vim.iter(change.hunks):find(function(each)
    return row <= select(2, rows_of(each))
  end) or change.hunks[1]
  local first, last = rows_of(hunk)
  if row < first or row > last then
    return vim.cmd(('normal! %dGzvzz'):format(first + 1))
  end
  local params = { action = action, path = change.path, version = change.version }
  params.hunks = { hunk.number }
  client:request('onyx/settle', params, function(problem)
    if problem then
      vim.notify(problem.message, vim.log.levels.WARN)
    end
  end)
end

function M.setup(group)
  api.nvim_create_autocmd({ 'LspAttach', 'LspDetach', 'TextChanged', 'InsertLeave' }, {
    group = group,
    callback = vim.schedule_wrap(function(event)
      refresh(event.buf)
    end),
  })
end

return M

-- Ghost text and next edits: asking for them, taking them and dismissing them.
local marks, server = require('onyx.marks'), require('onyx.server')
local api = vim.api
local M = {}

local METHODS = { completion = 'textDocument/inlineCompletion', nextEdit = 'onyx/nextEdit' }
local AUTOMATIC, INVOKED = 2, 1

--- By kind: the suggestion on the screen, and the request that is still open.
M.shown = {}
local asked = {}
--- The last moment that suggestions were asked for, or need not be.
local seen

local function moment()
  return { api.nvim_get_current_buf(), vim.b.changedtick, api.nvim_win_get_cursor(0) }
end

local function is_inserting()
  return api.nvim_get_mode().mode:sub(1, 1) == 'i'
end

local function show(kind, suggestion)
  if M.shown[kind] then
    marks.clear(kind, M.shown[kind])
  end
  M.shown[kind] = suggestion
  if suggestion then
    marks.draw(kind, suggestion)
  end
end

local function drop(kind)
  local request = asked[kind]
  asked[kind] = nil
  if request and request.id then
    request.client:cancel_request(request.id)
  end
  show(kind, nil)
end

local function decoded(client, range, text)
  local buffer = api.nvim_get_current_buf()
  local function place(position)
    local line = api.nvim_buf_get_lines(buffer, position.line, position.line + 1, false)[1] or ''
    return {
      position.line,
      vim.str_byteindex(line, client.offset_encoding, position.character, false),
    }
  end
  local suggestion = { buffer = buffer, tick = vim.b.changedtick, text = text:gsub('\r\n', '\n') }
  suggestion.from, suggestion.to = place(range.start), place(range['end'])
  suggestion.line = api.nvim_get_current_line()
  return suggestion
end

local function ask(kind, invoked, after)
  local client = server.attached()
  if not client then
    return
  end
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
  params.context, params.invoked = { triggerKind = invoked and INVOKED or AUTOMATIC }, invoked
  local request = { client = client, moment = moment() }
  asked[kind] = request
  request.id = select(
    2,
    client:request(METHODS[kind], params, function(_, result)
      if asked[kind] ~= request then
        return
      end
      asked[kind] = nil
      local item = result and (kind == 'nextEdit' and result or result.items[1])
      if not vim.deep_equal(request.moment, moment()) then
        item = nil
      end
      show(kind, item and decoded(client, item.range, item.insertText or item.newText) or nil)
      if after then
        after()
      end
    end)
  )
end

function M.partial(item)
  local request = asked.completion
  if request and vim.deep_equal(request.moment, moment()) then
    local cursor = vim.lsp.util.make_position_params(0, request.client.offset_encoding).position
    local is_current = item.textDocument.version == vim.lsp.util.buf_versions[request.moment[1]]
    if is_current and vim.deep_equal(item.range['end'], cursor) then
      show('completion', decoded(request.client, item.range, item.insertText))
    end
  end
end

local function tell(method, kind)
  local client = server.attached()
  if client then
    client:notify(method, { textDocument = vim.lsp.util.make_text_document_params(), kind = kind })
  end
end

--- Keys from a macro or a mapping arrive before the events that would clear a stale suggestion.
local function current(kind)
  local suggestion, row, column = M.shown[kind], unpack(api.nvim_win_get_cursor(0))
  local is_here = suggestion and suggestion.buffer == api.nvim_get_current_buf()
  if is_here and suggestion.tick == vim.b.changedtick then
    return (kind == 'nextEdit' or vim.deep_equal(suggestion.to, { row - 1, column })) and suggestion
  end
end

local function put(suggestion, text)
  local lines, row, column = vim.split(text, '\n'), unpack(suggestion.from)
  vim.go.undolevels = vim.go.undolevels -- An undo takes back this, and not the typing before it.
  api.nvim_buf_set_text(0, row, column, suggestion.to[1], suggestion.to[2], lines)
  api.nvim_win_set_cursor(0, { row + #lines, (#lines == 1 and column or 0) + #lines[#lines] })
end

local function jump()
  local edit = current('nextEdit')
  if edit then
    api.nvim_win_set_cursor(0, { edit.from[1] + 1, edit.from[2] })
    seen = moment()
  end
end

--- What is left of the ghost text, if the user has only typed its start.
local function typed_along(ghost)
  local line, row, column = api.nvim_get_current_line(), unpack(api.nvim_win_get_cursor(0))
  if not (ghost and ghost.buffer == api.nvim_get_current_buf() and ghost.to[1] == row - 1) then
    return nil
  end
  local typed, at = line:sub(ghost.to[2] + 1, column), { row - 1, column }
  local expected = ghost.line:sub(1, ghost.to[2]) .. typed .. ghost.line:sub(ghost.to[2] + 1)
  if typed ~= '' and line == expected and vim.startswith(ghost.text:sub(1, -2), typed) then
    local rest = { text = ghost.text:sub(#typed + 1), from = at, to = at, line = line }
    return vim.tbl_extend('force', rest, { buffer = ghost.buffer, tick = vim.b.changedtick })
  end
end

local function refresh()
  local now, before = moment(), seen or {}
  if vim.deep_equal(now, before) then
    return
  end
  seen = now
  local rest = typed_along(M.shown.completion)
  drop('completion')
  if is_inserting() then
    show('completion', rest) -- It would blink while the server answers.
    ask('completion')
  end
  local client = server.attached()
  -- A move ends the server's search, so that is asked for again.
  if now[1] ~= before[1] or now[2] ~= before[2] or asked.nextEdit then
    drop('nextEdit')
    ask('nextEdit')
  elseif client and not is_inserting() then
    client:notify(
      'onyx/didMoveCursor',
      vim.lsp.util.make_position_params(0, client.offset_encoding)
    )
  end
end

local PARTS = {
  accept = '^.*',
  accept_line = '^\n*[^\n]*',
  accept_word = '^%s*[%w_\128-\255]+',
}

--- Whether `action` has anything to act on. If not, its key does what it always did.
function M.applies(action)
  if action == 'suggest' then
    return server.attached() ~= nil
  end
  local takes_edits = action == 'accept' or action == 'dismiss'
  return (current('completion') or (takes_edits and current('nextEdit'))) and true or false
end

function M.act(action)
  local ghost, edit = current('completion'), current('nextEdit')
  if action == 'suggest' then
    ask(is_inserting() and 'completion' or 'nextEdit', true)
  elseif action == 'dismiss' then
    local kind = ghost and 'completion' or 'nextEdit'
    drop(kind)
    tell('onyx/didDismiss', kind)
  elseif ghost then
    local text = ghost.text:match(PARTS[action]) or ghost.text:match('^%s*[^%s%w_\128-\255]*')
    drop('completion')
    put(ghost, text)
    if text == ghost.text then
      tell('onyx/didAccept', 'completion')
    end
  elseif edit and (edit.from[1] + 1 < vim.fn.line('w0') or edit.from[1] >= vim.fn.line('w$')) then
    jump() -- Nothing is changed unseen.
  elseif edit then
    drop('nextEdit')
    put(edit, edit.text)
    tell('onyx/didAccept', 'nextEdit')
    seen = moment()
    ask('nextEdit', false, jump)
  end
end

function M.setup(group)
  local function on(events, callback)
    api.nvim_create_autocmd(events, { group = group, callback = callback })
  end
  on({ 'TextChanged', 'TextChangedI', 'TextChangedP', 'CursorMoved', 'CursorMovedI' }, refresh)
  on(
    'InsertEnter',
    vim.schedule_wrap(function()
      seen = seen and { seen[1], seen[2] }
      refresh()
    end)
  )
  -- Not InsertLeave, which Ctrl-C skips.
  api.nvim_create_autocmd('ModeChanged', {
    group = group,
    pattern = 'i*:[^i]*',
    callback = function()
      drop('completion')
    end,
  })
  on('BufLeave', function()
    drop('completion')
  end)
end

return M

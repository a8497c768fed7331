-- The chat split: one prompt buffer for each project.
local api = vim.api
local M = {}

local PROMPT = '> '
local MOST_PRINTED_LINES = 200
local MARKS = { pending = '[ ]', in_progress = '[>]', completed = '[x]' }
-- The kinds that arrive in pieces, and what leads each line.
local STREAMED = { reply = '', reasoning = '| ', printed = '    ' }
local chats = {}

--- Above the prompt. With `joined`, the text goes on from the end of the line before.
local function write(chat, text, joined)
  local buffer, lines = chat.buffer, vim.split(text, '\n')
  local count, prompt = api.nvim_buf_line_count(buffer), api.nvim_buf_get_mark(buffer, ':')[1]
  local row = (prompt > 0 and math.min(prompt, count) or count) - 1
  if joined and row > 0 then
    lines[1] = api.nvim_buf_get_lines(buffer, row - 1, row, true)[1] .. lines[1]
    api.nvim_buf_set_lines(buffer, row - 1, row, true, lines)
  else
    api.nvim_buf_set_lines(buffer, row, row, true, lines)
  end
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    if window ~= api.nvim_get_current_win() then
      api.nvim_win_set_cursor(window, { api.nvim_buf_line_count(buffer), 0 })
    end
  end
end

local function fenced(text, syntax)
  local fence = '```'
  while text:find(fence, 1, true) do
    fence = fence .. '`'
  end
  return ('%s%s\n%s\n%s'):format(fence, syntax or '', text:gsub('\n$', ''), fence)
end

local function render(chat, output)
  local kind, text = output.kind, output.text
  if STREAMED[kind] then
    text = text:gsub('\n', '\n' .. STREAMED[kind])
    if chat.last == kind then
      return write(chat, text, true)
    end
    text = STREAMED[kind] .. text
  elseif kind == 'changes' and text == '' then
    return
  elseif kind == 'question' then
    text = PROMPT .. text
  elseif kind == 'changes' then
    text = fenced(text, 'diff') .. '\n' .. chat.hint
  elseif kind == 'result' and output.syntax ~= 'markdown' and text:find('\n') then
    text = fenced(text, output.syntax)
  end
  write(chat, (chat.last and '\n' or '') .. text)
  chat.last = kind
end

local function show(chat)
  if vim.fn.bufwinid(chat.buffer) == -1 then
    local width = math.max(40, math.floor(vim.o.columns * 0.4))
    local window =
      api.nvim_open_win(chat.buffer, false, { split = 'right', win = -1, width = width })
    local options = vim.wo[window][0]
    options.wrap, options.linebreak, options.number, options.relativenumber =
      true, true, false, false
  end
end

local function request(client, method, params)
  client:request(method, params, function(problem)
    if problem then
      M.output(client.id, { kind = 'notice', text = problem.message })
    end
    vim.cmd('silent! checktime')
  end)
end

--- The file that the user is in, or came from. `lines` is a selection's first and last line.
local function attachments(client, lines)
  local windows = { api.nvim_get_current_win(), vim.fn.win_getid(vim.fn.winnr('#')) }
  local window = vim.iter(vim.list_extend(windows, api.nvim_tabpage_list_wins(0))):find(function(id)
    return id ~= 0 and client.attached_buffers[api.nvim_win_get_buf(id)]
  end)
  if not (window and (lines or require('onyx').options.send_buffer)) then
    return nil
  end
  local row = api.nvim_win_get_cursor(window)[1] - 1
  local range = {
    start = { line = lines and lines[1] - 1 or row, character = 0 },
    ['end'] = { line = lines and lines[2] or row, character = 0 },
  }
  local uri = vim.uri_from_bufnr(api.nvim_win_get_buf(window))
  return { { kind = 'file', uri = uri, range = range } }
end

local function chat_of(client)
  local chat = chats[client.id]
  if chat and api.nvim_buf_is_loaded(chat.buffer) then
    return chat
  end
  chat = { buffer = api.nvim_create_buf(false, true) }
  chats[client.id] = chat
  local buffer = chat.buffer
  api.nvim_buf_set_name(buffer, 'onyx://chat/' .. buffer)
  vim.b[buffer].onyx_client = client.id
  vim.bo[buffer].buftype, vim.bo[buffer].filetype = 'prompt', 'markdown'
  vim.fn.prompt_setprompt(buffer, PROMPT)
  vim.fn.prompt_setcallback(buffer, function(text)
    chat.last = 'question'
    if vim.trim(text) ~= '' then
      local attached = chat.selection or attachments(client)
      chat.selection = nil
      request(client, 'onyx/chat', { text = text, attachments = attached })
    end
  end)
  -- The engine prefills the question while it is typed.
  api.nvim_create_autocmd('TextChangedI', {
    buffer = buffer,
    callback = function()
      local text = vim.fn.prompt_getinput(buffer)
      if vim.trim(text) ~= '' then
        local attached = chat.selection or attachments(client)
        client:notify('onyx/didType', { text = text, attachments = attached })
      end
    end,
  })
  vim.fn.prompt_setinterrupt(buffer, function()
    M.stop(client)
  end)
  local hints = {}
  for _, action in ipairs({ 'keep', 'discard' }) do
    local key = require('onyx.keys').key_in(buffer, action)
    table.insert(hints, key and ('/%s or %s'):format(action, key) or '/' .. action)
  end
  chat.hint = 'Pending: ' .. table.concat(hints, ', ')
  return chat
end

--- Opens the split. A new one is filled with the last session, and only then is `after` called.
function M.open(client, after)
  local chat = chat_of(client)
  show(chat)
  after = after or function() end
  if chat.is_filled then
    after()
    return chat
  end
  chat.is_filled = true
  client:request('onyx/history', vim.empty_dict(), function(_, outputs)
    for _, output in ipairs(outputs or {}) do
      render(chat_of(client), output)
    end
    after()
  end)
  return chat
end

--- `lines` go with the next question.
function M.focus(client, lines)
  local chat = M.open(client)
  chat.selection = lines and attachments(client, lines)
  api.nvim_set_current_win(vim.fn.bufwinid(chat.buffer))
  vim.cmd('normal! G')
  vim.cmd('startinsert!')
end

--- A notice alone does not open the split.
function M.output(client_id, output)
  local client, chat = vim.lsp.get_client_by_id(client_id), chats[client_id]
  local is_visible = chat and vim.fn.bufwinid(chat.buffer) ~= -1
  if output.kind == 'notice' and not is_visible then
    vim.notify(output.text)
  elseif client and (is_visible or output.text ~= '') then
    chat = chat_of(client)
    chat.is_filled = chat.is_filled or output.kind == 'reply'
    show(chat)
    render(chat, output)
  end
end

local function subject_of(call)
  local given = type(call.arguments) == 'table' and call.arguments or {}
  for _, name in ipairs({ 'command', 'path', 'source', 'query' }) do
    if type(given[name]) == 'string' then
      return given[name]
    end
  end
  return ''
end

--- What an event shows: the kind of output and its text, or nothing.
local function drawn(event, chat)
  local kind = event.type
  if kind == 'text' then
    return 'reply', event.text
  elseif kind == 'reasoning' or kind == 'notice' or kind == 'result' then
    return kind, event.text
  elseif kind == 'sources' then
    local labels = vim.tbl_map(function(item)
      return item.label
    end, event.items)
    return 'step', '* Sent: ' .. table.concat(labels, '; ')
  elseif kind == 'retracted' then
    return 'step', "That was the model's reasoning. Its answer follows."
  elseif kind == 'tool_started' then
    chat.printed = 0
    return 'step', ('* %s %s'):format(event.call.name, subject_of(event.call))
  elseif kind == 'tool_printed' and (chat.printed or 0) < MOST_PRINTED_LINES then
    chat.printed = (chat.printed or 0) + select(2, event.text:gsub('\n', ''))
    return 'printed', event.text
  elseif kind == 'tool_ended' and (chat.printed or 0) >= MOST_PRINTED_LINES then
    return 'step', 'It ended with:\n' .. fenced(vim.fn.slice(event.result.text, -1000))
  elseif kind == 'tool_ended' and event.result.failed then
    return 'step', vim.fn.slice(event.result.text, 0, 200)
  elseif kind == 'edited' then
    -- The diff of all that is pending comes at the end.
    return 'step', event.text .. (event.pending and '' or '\n' .. fenced(event.diff, 'diff'))
  elseif kind == 'todos' then
    local lines = vim.tbl_map(function(item)
      return ('- %s %s'):format(MARKS[item.status], item.text)
    end, event.items)
    return 'step', table.concat(lines, '\n')
  end
end

function M.event(client_id, event)
  local chat = chats[client_id] or {}
  local kind, text = drawn(event, chat)
  if kind then
    local syntax = type(event.syntax) == 'string' and event.syntax or nil
    M.output(client_id, { kind = kind, text = text, syntax = syntax })
  elseif event.type == 'reply_ended' and STREAMED[chat.last] then
    chat.last = 'ended'
  end
end

function M.send(client, text, lines)
  local params = { text = text, attachments = attachments(client, lines) }
  if vim.startswith(text, '/') then
    return request(client, 'onyx/chat', params)
  end
  M.open(client, function()
    render(chat_of(client), { kind = 'question', text = text })
    request(client, 'onyx/chat', params)
  end)
end

function M.execute(client, command)
  request(
    client,
    'workspace/executeCommand',
    { command = command.command, arguments = command.arguments }
  )
end

function M.stop(client)
  client:request('workspace/executeCommand', { command = 'onyx.stop' }, function() end)
end

return M

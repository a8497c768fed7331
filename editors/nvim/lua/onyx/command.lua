-- `:Onyx`, and the code actions.
local M = {}

local ON_A_RANGE = { explain = 'explain', rewrite = 'editSelection', tests = 'generateTests' }
local OWN = { 'ask', 'chat', 'stop', 'explain', 'fix', 'rewrite', 'plan', 'edit', 'auto', 'help' }
local ON_A_HUNK = { ['keep-hunk'] = 'keep', ['discard-hunk'] = 'discard' }

local function run(command, context)
  local chat, client = require('onyx.chat'), vim.lsp.get_client_by_id(context.client_id)
  local target = command.arguments[1]
  local function execute()
    chat.open(client, function()
      chat.execute(client, command)
    end)
  end
  if command.command ~= 'onyx.editSelection' or target.instruction then
    return execute()
  end
  vim.ui.input({ prompt = 'Edit it how? ' }, function(instruction)
    if instruction and instruction ~= '' then
      target.instruction = instruction
      execute()
    end
  end)
end

M.actions = {
  ['onyx.explain'] = run,
  ['onyx.fixDiagnostic'] = run,
  ['onyx.editSelection'] = run,
  ['onyx.generateTests'] = run,
}

local function on_range(client, name, given, details)
  local start = { line = given.line1 - 1, character = 0 }
  -- With no range, tests are for the whole file.
  local is_empty = name == 'generateTests' and given.range == 0
  local stop = is_empty and start or { line = given.line2, character = 0 }
  local target = { uri = vim.uri_from_bufnr(0), range = { start = start, ['end'] = stop } }
  local arguments = { vim.tbl_extend('error', target, details) }
  run({ command = 'onyx.' .. name, arguments = arguments }, { client_id = client.id })
end

local function fix(client, given)
  local messages = {}
  for _, found in ipairs(vim.diagnostic.get(0)) do
    if found.lnum < given.line2 and found.end_lnum + 1 >= given.line1 then
      table.insert(messages, found.message)
    end
  end
  if #messages == 0 then
    return vim.notify('There is no diagnostic here.')
  end
  on_range(client, 'fixDiagnostic', given, { message = table.concat(messages, '\n') })
end

local function dispatch(given)
  local chat, client = require('onyx.chat'), require('onyx.server').client()
  local name, rest = given.args:match('^%s*(%S*)%s*(.*)$')
  local lines = given.range > 0 and { given.line1, given.line2 } or nil
  if not client then
    return
  elseif name == '' or (name == 'chat' and rest == '') then
    chat.focus(client, lines)
  elseif name == 'chat' then
    chat.send(client, rest, lines)
  elseif name == 'stop' then
    chat.stop(client)
  elseif ON_A_HUNK[name] then
    require('onyx.review').act(ON_A_HUNK[name])
  elseif name == 'fix' then
    fix(client, given)
  elseif ON_A_RANGE[name] and (rest == '' or name == 'rewrite') then
    on_range(client, ON_A_RANGE[name], given, { instruction = rest ~= '' and rest or nil })
  else
    chat.send(client, ('/%s %s'):format(name, rest), lines)
  end
end

local function complete(lead, line, cursor)
  local words = vim.split(line:sub(1, cursor):match('Onyx%s+(.*)$') or '', '%s+')
  local above = table.concat({ 'onyx', unpack(words, 1, #words - 1) }, '.') .. '.'
  local client = vim.lsp.get_clients({ name = 'onyx' })[1]
  local found = #words == 1 and vim.list_extend(vim.tbl_keys(ON_A_HUNK), OWN) or {}
  for _, name in ipairs(client and client.server_capabilities.executeCommandProvider.commands or {}) do
    table.insert(
      found,
      vim.startswith(name, above) and name:sub(#above + 1):match('^[%l-]+$') or ''
    )
  end
  table.sort(found)
  return vim.list.unique(vim.tbl_filter(function(word)
    return word ~= '' and vim.startswith(word, lead)
  end, found))
end

function M.setup()
  vim.api.nvim_create_user_command(
    'Onyx',
    dispatch,
    { nargs = '*', range = true, complete = complete }
  )
end

return M

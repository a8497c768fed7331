-- The server's pills, and whatever it is busy with.
local M = {}

local REFRESH_MS = 10000
-- Pills that are long or seldom change, by name or text. `:Onyx status` shows all.
local QUIET = { 'AI: on', 'trust', 'local-model', 'completion', 'next-edit', 'index' }
local pills, busy = {}, {}
local timer

local function here()
  return require('onyx.server').attached() or vim.lsp.get_client_by_id(vim.b.onyx_client or -1)
end

function M.refresh(client)
  if client then
    client:request('onyx/status', vim.empty_dict(), function(problem, result)
      pills[client.id] = problem and { { name = 'error', text = 'see :checkhealth onyx' } }
        or result
      vim.cmd('redrawstatus!')
    end)
  end
end

function M.text()
  local client, parts = here(), { 'Onyx' }
  if not client then
    return ''
  end
  for _, job in pairs(busy[client.id] or {}) do
    table.insert(parts, job.title .. (job.percentage and (' %d%%'):format(job.percentage) or '…'))
  end
  for _, pill in ipairs(pills[client.id] or {}) do
    if not (vim.list_contains(QUIET, pill.name) or vim.list_contains(QUIET, pill.text)) then
      table.insert(parts, pill.text)
    end
  end
  return table.concat(parts, ' | ')
end

local function on_progress(event)
  local id, params = event.data.client_id, event.data.params
  if (vim.lsp.get_client_by_id(id) or {}).name == 'onyx' then
    busy[id] = busy[id] or {}
    busy[id][params.token] = params.value.kind ~= 'end' and params.value or nil
    vim.cmd('redrawstatus!')
  end
end

function M.setup(group)
  local refresh = vim.schedule_wrap(function()
    M.refresh(here())
  end)
  local events = { 'LspAttach', 'BufWritePost', 'FocusGained' }
  vim.api.nvim_create_autocmd(events, { group = group, callback = refresh })
  vim.api.nvim_create_autocmd('LspProgress', { group = group, callback = on_progress })
  -- A shell can change the state too.
  timer = timer or vim.uv.new_timer()
  timer:start(REFRESH_MS, REFRESH_MS, refresh)
end

return M

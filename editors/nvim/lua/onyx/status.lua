-- The server's pills, and whatever it is busy with.
local M = {}

-- Pills that are long or seldom change, by name or text. `:Onyx status` shows all.
local QUIET = { 'AI: on', 'trust', 'local-model', 'completion', 'next-edit', 'index' }
local pills, busy = {}, {}

local function here()
  return require('onyx.server').attached() or vim.lsp.get_client_by_id(vim.b.onyx_client or -1)
end

function M.update(client, pushed)
  pills[client.id] = pushed
  vim.cmd('redrawstatus!')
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
  vim.api.nvim_create_autocmd('LspProgress', { group = group, callback = on_progress })
end

return M

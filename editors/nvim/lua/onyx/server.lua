-- Starts `onyx lsp`, once for each project, and attaches its files.
local M = {}

function M.root(buffer)
  local name, folder = vim.api.nvim_buf_get_name(buffer), vim.fn.getcwd()
  if vim.bo[buffer].buftype ~= '' or name == '' then
    return vim.fs.root(folder, '.git') or folder
  end
  return vim.fs.root(name, '.git') or (vim.fs.relpath(folder, name) and folder) or nil
end

function M.attached(buffer)
  return vim.lsp.get_clients({ name = 'onyx', bufnr = buffer or 0 })[1]
end

--- A buffer that had no unsaved work is saved, so that tests and tools see what was kept.
local function apply_edit(problem, params, context)
  local document = params.edit.documentChanges[1].textDocument
  local buffer = vim.uri_to_bufnr(document.uri)
  if vim.lsp.util.buf_versions[buffer] ~= document.version then
    return { applied = false, failureReason = 'the buffer has just changed' }
  end
  local was_saved = not vim.bo[buffer].modified
  params.label = nil
  local result = vim.lsp.handlers['workspace/applyEdit'](problem, params, context)
  -- Any notification sends the change first, before a formatter can add to it.
  M.attached(buffer):notify('workspace/didChangeConfiguration', { settings = vim.empty_dict() })
  if result.applied and was_saved then
    vim.schedule(function()
      vim.api.nvim_buf_call(buffer, function()
        vim.cmd('silent update')
      end)
    end)
  end
  return result
end

--- All that any source reports, so that the model can be told what its edits broke.
local function send_diagnostics(buffer)
  local client = vim.api.nvim_buf_is_loaded(buffer) and M.attached(buffer)
  if not client then
    return
  end
  local diagnostics = vim.tbl_map(function(found)
    local place = { line = math.max(found.lnum, 0), character = 0 }
    local range = { start = place, ['end'] = place }
    return { range = range, severity = found.severity, message = found.message }
  end, vim.diagnostic.get(buffer, { severity = { min = vim.diagnostic.severity.WARN } }))
  local params = { uri = vim.uri_from_bufnr(buffer), diagnostics = diagnostics }
  client:notify('onyx/didChangeDiagnostics', params)
end

local function start(buffer, attach)
  local cmd, root = require('onyx').options.cmd, M.root(buffer)
  if not root then
    return nil
  elseif vim.fn.executable(cmd[1]) == 0 then
    vim.notify_once(cmd[1] .. ' was not found. See :checkhealth onyx.', vim.log.levels.WARN)
    return nil
  end
  local id = vim.lsp.start({
    name = 'onyx',
    cmd = cmd,
    cmd_cwd = root,
    root_dir = root,
    capabilities = {
      experimental = { onyx = { chat = true, events = true, partial = true, state = true } },
    },
    handlers = {
      ['workspace/applyEdit'] = apply_edit,
      ['onyx/output'] = function(_, output, context)
        require('onyx.chat').output(context.client_id, output)
      end,
      ['onyx/event'] = function(_, event, context)
        require('onyx.chat').event(context.client_id, event)
      end,
      ['onyx/didChangeState'] = function(_, state, context)
        local client = vim.lsp.get_client_by_id(context.client_id)
        if client then
          require('onyx.status').update(client, state.pills)
          require('onyx.review').update(client, state.changes)
        end
      end,
      ['onyx/partialCompletion'] = function(_, item)
        require('onyx.suggesting').partial(item)
      end,
    },
    commands = require('onyx.command').actions,
  }, { bufnr = buffer, attach = attach })
  return id and vim.lsp.get_client_by_id(id)
end

--- The server of the current buffer's project, started if need be.
function M.client()
  local client = M.attached()
    or vim.lsp.get_client_by_id(vim.b.onyx_client or -1)
    or start(0, false)
  local function is_ready()
    return client.initialized or client:is_stopped()
  end
  if client and vim.wait(30000, is_ready) and not client:is_stopped() then
    return client
  end
  vim.notify('Onyx is not running here. See :checkhealth onyx.', vim.log.levels.WARN)
end

function M.setup(group)
  local function attach(buffer)
    if vim.bo[buffer].buftype == '' and vim.api.nvim_buf_get_name(buffer) ~= '' then
      start(buffer, true)
    end
  end
  -- Not at FileType: a Keep must know of every open file, whatever its type.
  vim.api.nvim_create_autocmd({ 'BufReadPost', 'BufNewFile', 'BufFilePost', 'BufWritePost' }, {
    group = group,
    callback = function(event)
      attach(event.buf)
    end,
  })
  vim.api.nvim_create_autocmd({ 'DiagnosticChanged', 'LspAttach' }, {
    group = group,
    callback = function(event)
      if event.event == 'DiagnosticChanged' or #vim.diagnostic.get(event.buf) > 0 then
        vim.schedule(function()
          send_diagnostics(event.buf)
        end)
      end
    end,
  })
  vim.iter(vim.api.nvim_list_bufs()):filter(vim.api.nvim_buf_is_loaded):each(attach)
end

return M

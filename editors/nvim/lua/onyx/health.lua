-- `:checkhealth onyx`.
local health = vim.health
local M = {}

local function check_server(client)
  health.start('The server for ' .. client.root_dir)
  local answer = client:request_sync('onyx/status', vim.empty_dict(), 20000)
  if not answer or answer.err then
    return health.error(
      answer and answer.err.message or 'It does not answer.',
      'Run `onyx doctor`.'
    )
  end
  health.ok('It answers.')
  for _, pill in ipairs(answer.result) do
    health.info(pill.text)
  end
end

function M.check()
  health.start('Onyx')
  if vim.fn.has('nvim-0.12') == 0 then
    return health.error('Onyx needs Neovim 0.12.')
  end
  if vim.fn.exists(':Onyx') ~= 2 then
    health.warn('The plugin is not set up.', "Call require('onyx').setup().")
  end
  local program = require('onyx').options.cmd[1]
  if vim.fn.executable(program) == 0 then
    return health.error(program .. ' was not found.', 'Put it on PATH, or pass `cmd` to setup().')
  end
  health.ok('Found ' .. vim.fn.exepath(program))
  for key, action in vim.spairs(require('onyx.keys').taken) do
    health.info(('%s is yours. Map another to <Plug>(onyx-%s).'):format(key, action:gsub('_', '-')))
  end
  local clients = vim.lsp.get_clients({ name = 'onyx' })
  if #clients == 0 then
    health.warn(
      'No server is running.',
      { 'Open a file of a project.', 'Read ' .. vim.lsp.log.get_filename() }
    )
  end
  vim.iter(clients):each(check_server)
end

return M

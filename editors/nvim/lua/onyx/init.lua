-- Onyx for Neovim. It only translates: every decision is made by `onyx lsp`.
local M = {}

M.options = {
  cmd = { 'onyx', 'lsp' },
  -- Whether a question takes the buffer and the cursor along.
  send_buffer = true,
  -- False, for one key or for all, maps nothing.
  keys = {
    accept = '<Tab>',
    accept_line = '<M-Down>',
    accept_word = '<M-Right>',
    dismiss = '<C-]>',
    suggest = '<M-\\>',
    keep = 'gK',
    discard = 'gD',
  },
}

function M.setup(options)
  M.options = vim.tbl_deep_extend('force', M.options, options or {})
  if vim.fn.has('nvim-0.12') == 0 then
    return vim.notify('Onyx needs Neovim 0.12.', vim.log.levels.WARN)
  end
  local group = vim.api.nvim_create_augroup('onyx', {})
  local parts = { 'server', 'marks', 'suggesting', 'review', 'status', 'keys', 'command' }
  for _, part in ipairs(parts) do
    require('onyx.' .. part).setup(group)
  end
end

--- For 'statusline', so with each percent sign doubled.
function M.status()
  return (require('onyx.status').text():gsub('%%', '%%%%'))
end

return M

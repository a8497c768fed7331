-- Draws a suggestion: { buffer, from = {row, column}, to = {row, column}, text }, in bytes from 0.
local M = {}

local namespaces = {
  completion = vim.api.nvim_create_namespace('onyx.completion'),
  nextEdit = vim.api.nvim_create_namespace('onyx.nextEdit'),
}

function M.clear(kind, suggestion)
  if vim.api.nvim_buf_is_valid(suggestion.buffer) then
    vim.api.nvim_buf_clear_namespace(suggestion.buffer, namespaces[kind], 0, -1)
  end
end

function M.draw(kind, suggestion)
  local function mark(place, options)
    options.strict = false
    vim.api.nvim_buf_set_extmark(suggestion.buffer, namespaces[kind], place[1], place[2], options)
  end
  local highlight = kind == 'completion' and 'OnyxGhost' or 'OnyxNew'
  local lines = vim.tbl_map(function(line)
    return { { line, highlight } }
  end, vim.split(suggestion.text, '\n'))
  local first = table.remove(lines, 1)
  mark(suggestion.to, { virt_text = first, virt_text_pos = 'inline', virt_lines = lines })
  if kind == 'nextEdit' then
    local key = (require('onyx').options.keys or {}).accept or 'accept'
    local hint = { { '→ ' .. key:gsub('[<>]', ''), 'OnyxGhost' } }
    local row, column = unpack(suggestion.to)
    mark(
      suggestion.from,
      { end_row = row, end_col = column, hl_group = 'OnyxOld', virt_text = hint }
    )
  end
end

for name, link in pairs({ OnyxGhost = 'ComplHint', OnyxOld = 'DiffDelete', OnyxNew = 'DiffAdd' }) do
  vim.api.nvim_set_hl(0, name, { link = link, default = true })
end

return M

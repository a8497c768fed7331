-- Draws suggestions and pending changes. Rows, and columns in bytes, count from 0.
local M = {}

local namespaces = {
  completion = vim.api.nvim_create_namespace('onyx.completion'),
  nextEdit = vim.api.nvim_create_namespace('onyx.nextEdit'),
  change = vim.api.nvim_create_namespace('onyx.change'),
}

function M.clear(kind, suggestion)
  if vim.api.nvim_buf_is_valid(suggestion.buffer) then
    vim.api.nvim_buf_clear_namespace(suggestion.buffer, namespaces[kind], 0, -1)
  end
end

--- A suggestion is { buffer, from = {row, column}, to = {row, column}, text }.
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

function M.note(buffer, row, text)
  local options = { virt_text = { { ' ' .. text, 'OnyxGhost' } }, strict = false }
  vim.api.nvim_buf_set_extmark(buffer, namespaces.change, row, 0, options)
end

--- Marks the rows from `start` to before `stop` as going, and hangs `lines` below them.
function M.replacement(buffer, start, stop, lines)
  local function mark(row, options)
    options.strict = false
    vim.api.nvim_buf_set_extmark(buffer, namespaces.change, row, 0, options)
  end
  if stop > start then
    mark(start, { end_row = stop, hl_group = 'OnyxOld', hl_eol = true })
  end
  local added = vim.tbl_map(function(line)
    return { { line == '' and ' ' or line, 'OnyxNew' } }
  end, lines)
  mark(math.max(stop - 1, 0), { virt_lines = added, virt_lines_above = stop == 0 })
  -- Lines above the first are out of sight until the window is scrolled up to them.
  for _, window in ipairs(stop == 0 and vim.fn.win_findbuf(buffer) or {}) do
    vim.api.nvim_win_call(window, function()
      vim.fn.winrestview(vim.fn.line('w0') == 1 and { topfill = #lines } or vim.empty_dict())
    end)
  end
end

--- The stock ComplHint is NonText: bright in some schemes, and plain text in 256 colours.
local function define_highlights()
  local is_styled = vim.api.nvim_get_hl(0, { name = 'ComplHint' }).link ~= 'NonText'
  local dim = is_styled and { link = 'ComplHint' } or { fg = '#808080', ctermfg = 244 }
  vim.api.nvim_set_hl(0, 'OnyxDim', dim)
  for name, link in pairs({ OnyxGhost = 'OnyxDim', OnyxOld = 'DiffDelete', OnyxNew = 'DiffAdd' }) do
    vim.api.nvim_set_hl(0, name, { link = link, default = true })
  end
end

function M.setup(group)
  define_highlights()
  vim.api.nvim_create_autocmd('ColorScheme', { group = group, callback = define_highlights })
end

return M

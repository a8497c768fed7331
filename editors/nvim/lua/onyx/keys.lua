-- Maps keys, but only those that the user has not.
local M = {}

local MODES = {
  accept = { 'i', 'n' },
  accept_line = { 'i' },
  accept_word = { 'i' },
  dismiss = { 'i', 'n' },
  suggest = { 'i', 'n' },
  keep = { 'n' },
  discard = { 'n' },
}

local function owner_of(action)
  return require((action == 'keep' or action == 'discard') and 'onyx.review' or 'onyx.suggesting')
end

--- What was left alone, for :checkhealth.
M.taken = {}

--- Neovim's own Tab jumps through a snippet. That is not the user's, and stays as the fallback.
local function is_stock(mapping)
  return vim.startswith(mapping.desc or '', 'vim.snippet.jump')
end

--- The global mapping. Ours are global too, so a buffer's own, or a later one, wins by itself.
local function mapping_of(mode, key)
  return vim.iter(vim.api.nvim_get_keymap(mode)):find(function(mapping)
    return mapping.lhsraw == vim.keycode(key) or mapping.lhsrawalt == vim.keycode(key)
  end)
end

local function map(mode, key, action)
  local existing = mapping_of(mode, key)
  if existing and not is_stock(existing) then
    local is_ours = vim.startswith(existing.desc or '', 'Onyx')
    M.taken[('%s in mode %s'):format(key, mode)] = not is_ours and action or nil
    return
  end
  vim.keymap.set(mode, key, function()
    if owner_of(action).applies(action) then
      return ('<Plug>(onyx-%s)'):format(action:gsub('_', '-'))
    end
    return existing and existing.callback() or key
  end, { expr = true, silent = true, desc = 'Onyx: ' .. action })
end

--- The key that does `action` in Normal mode there, if one does.
function M.key_in(buffer, action)
  local key = (require('onyx').options.keys or {})[action]
  local mapping = key
    and vim.api.nvim_buf_call(buffer, function()
      return vim.fn.maparg(key, 'n', false, true).desc
    end)
  return mapping == 'Onyx: ' .. action and key or nil
end

function M.setup()
  for action, modes in pairs(MODES) do
    vim.keymap.set(modes, ('<Plug>(onyx-%s)'):format(action:gsub('_', '-')), function()
      owner_of(action).act(action)
    end)
    local key = (require('onyx').options.keys or {})[action]
    for _, mode in ipairs(key and modes or {}) do
      map(mode, key, action)
    end
  end
end

return M

@echo off
rem `run COMMAND` installs Onyx on first use, and runs COMMAND in its environment.
setlocal
set "PYTHONUTF8=1"
set "NoDefaultCurrentDirectoryInExePath=1"

rem `python` may be only a link to the Microsoft Store, so each is tried first.
set "starter="
for %%p in ("py -3" "python" "uv run --quiet --no-project python") do (
  if not defined starter %%~p -c "import sys; sys.exit(sys.hexversion < 0x3080000)" >nul 2>nul && set "starter=%%~p"
)
if defined starter goto launch
echo Onyx needs Python or uv to install itself. Install uv with `winget install astral-sh.uv`. 1>&2
exit /b 1

:launch
%starter% -I "%~dp0scripts\launcher.py" %*
exit /b %errorlevel%

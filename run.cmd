@echo off
rem `run COMMAND` installs Onyx on first use, and runs COMMAND in its environment.
setlocal
set "PYTHONUTF8=1"
set "NoDefaultCurrentDirectoryInExePath=1"

rem `python` may be only a link to the Microsoft Store, so each is tried first.
call :try py -3
if errorlevel 1 call :try python
if errorlevel 1 call :try uv run --quiet --no-project python
if errorlevel 1 goto missing
%starter% -I "%~dp0scripts\launcher.py" %*
exit /b %errorlevel%

:missing
echo Onyx needs Python or uv to install itself. Install uv with `winget install astral-sh.uv`. 1>&2
exit /b 1

:try
set "starter=%*"
%starter% -c "import sys; sys.exit(sys.hexversion < 0x3080000)" >nul 2>nul
exit /b %errorlevel%

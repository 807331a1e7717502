@echo off
rem Run localagent from this checkout, installing it first if need be.
setlocal
if not defined PYTHON set PYTHON=python
fc /b "%~dp0..\pyproject.toml" "%~dp0..\.venv\installed.toml" >nul 2>&1 || "%PYTHON%" "%~dp0install.py" || exit /b 1
"%~dp0..\.venv\Scripts\localagent.exe" %*

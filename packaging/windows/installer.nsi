; A per-user installer. installers/windows.py defines NAME, VERSION, FOLDER and the others.
; /S installs or uninstalls without questions. With /S /PURGE the uninstaller also removes the user's data.

Target ${TARGET}
RequestExecutionLevel user
ManifestDPIAware true

!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh

!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\${ID}"
!define CONSOLE "$INSTDIR\${NAME}.exe"
!define WINDOWED "$INSTDIR\${NAME}w.exe"
!define SHORTCUT "$SMPROGRAMS\${NAME}.lnk"

Name "${NAME}"
BrandingText "${NAME} ${VERSION}"
OutFile "${INSTALLER}"
InstallDir "$LOCALAPPDATA\Programs\${NAME}"
InstallDirRegKey HKCU "${UNINSTALL_KEY}" InstallLocation

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_WELCOMEPAGE_TEXT "${DESCRIPTION}$\r$\n$\r$\nThis installs ${NAME} for you alone, and needs no \
    administrator. If you have an earlier version, its settings, history, voices and models are kept."
!define MUI_FINISHPAGE_RUN "${WINDOWED}"
!define MUI_FINISHPAGE_LINK "Licences, and the offer of source"
!define MUI_FINISHPAGE_LINK_LOCATION "$INSTDIR\_internal\licences\NOTICE.txt"
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; A running program's file cannot be opened for writing.
!macro WaitUntilClosed PROGRAM
    StrCpy $1 0
    ${DoWhile} ${FileExists} "${PROGRAM}"
        ClearErrors
        FileOpen $0 "${PROGRAM}" a
        ${IfNot} ${Errors}
            FileClose $0
            ${Break}
        ${EndIf}
        Sleep 500
        IntOp $1 $1 + 1
        ${If} $1 >= 40
            ${IfNot} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION \
                    "${NAME} is still running. Close it, and try again." /SD IDCANCEL IDRETRY`
                Abort "${NAME} is still running, so nothing was changed."
            ${EndIf}
            StrCpy $1 0
        ${EndIf}
    ${Loop}
!macroend

!macro CloseProgram
    ${If} ${FileExists} "${CONSOLE}"
        nsExec::Exec '"${CONSOLE}" ctl quit'
        Pop $0
        !insertmacro WaitUntilClosed "${WINDOWED}"
        !insertmacro WaitUntilClosed "${CONSOLE}"
    ${EndIf}
!macroend

; By name, never the whole folder: /D may have pointed at one that holds other things.
!macro RemoveProgram
    ${If} ${FileExists} "$INSTDIR\_internal\${NAME}\*.*"
        RMDir /r "$INSTDIR\_internal"
    ${EndIf}
    Delete "${CONSOLE}"
    Delete "${WINDOWED}"
!macroend

Function .onInit
    ${IfNot} ${AtLeastBuild} 17763
        MessageBox MB_ICONSTOP "${NAME} needs Windows 10, version 1809, or later." /SD IDOK
        Abort
    ${EndIf}
FunctionEnd

Section Install
    !insertmacro CloseProgram
    !insertmacro RemoveProgram ; an earlier version's libraries must not mix with these
    SetOutPath "$INSTDIR"
    File /r "${FOLDER}\*"
    WriteUninstaller "$INSTDIR\uninstall.exe"
    CreateShortcut "${SHORTCUT}" "${WINDOWED}" "" "" "" SW_SHOWNORMAL "" "${SUMMARY}"

    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName "${NAME}"
    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayIcon "${WINDOWED}"
    WriteRegStr HKCU "${UNINSTALL_KEY}" Publisher "${PUBLISHER}"
    WriteRegStr HKCU "${UNINSTALL_KEY}" InstallLocation "$INSTDIR"
    WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
    WriteRegStr HKCU "${UNINSTALL_KEY}" QuietUninstallString '"$INSTDIR\uninstall.exe" /S'
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoModify 1
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoRepair 1
    SectionGetSize 0 $0
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" EstimatedSize $0
SectionEnd

Section Uninstall
    !insertmacro CloseProgram
    StrCpy $2 "--keep-data"
    ClearErrors
    ${GetOptions} $CMDLINE "/PURGE" $0
    ${IfNot} ${Errors}
    ${OrIf} ${Cmd} `MessageBox MB_YESNO|MB_ICONQUESTION|MB_DEFBUTTON2 \
            "Also remove your settings, history, saved voices and downloaded models?$\n$\n\
            If you keep them, a later install carries on where you left off." /SD IDNO IDYES`
        StrCpy $2 "--remove-data"
    ${EndIf}
    nsExec::ExecToLog '"${CONSOLE}" uninstall $2'
    Pop $0
    ${If} $0 != 0
    ${AndIf} $2 == "--remove-data"
        MessageBox MB_ICONEXCLAMATION "Some of your data could not be removed. \
            Look in $LOCALAPPDATA\${NAME}." /SD IDOK
    ${EndIf}

    !insertmacro RemoveProgram
    Delete "$INSTDIR\uninstall.exe"
    RMDir "$INSTDIR"
    Delete "${SHORTCUT}"
    DeleteRegKey HKCU "${UNINSTALL_KEY}"
SectionEnd

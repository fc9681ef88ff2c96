package admin

import (
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"
)

// ControlsLink reports whether a link or a mount point is an administrator's, and safe to follow.
//
// The link's owner alone proves little: a user who may write in an empty folder can turn it into a junction, which
// keeps the folder's owner. So the target must also be a place where our files do no harm. That is the root of a
// volume, or an administrator's folder outside those of Windows and its programs.
func ControlsLink(path string) bool {
	if !OwnsFile(path) {
		return false
	}
	target, err := openForSecurity(path, 0)
	if err != nil {
		return false
	}
	defer closeHandle(target)
	final, err := finalPath(target)
	if err != nil {
		return false
	}
	if !filepath.IsAbs(final) { // It is on a share, and is named UNC\server\share.
		return false
	}
	if filepath.Dir(final) == final { // It is the root of a volume.
		return true
	}
	return Owns(target, windows.SE_FILE_OBJECT) && !isSystemFolder(final)
}

// finalPath returns where an open file is, with every link resolved.
func finalPath(h windows.Handle) (string, error) {
	buffer := make([]uint16, windows.MAX_LONG_PATH)
	if _, err := windows.GetFinalPathNameByHandle(h, &buffer[0], uint32(len(buffer)), 0); err != nil {
		return "", err
	}
	return strings.TrimPrefix(windows.UTF16ToString(buffer), `\\?\`), nil
}

var systemFolders = []*windows.KNOWNFOLDERID{
	windows.FOLDERID_Windows,
	windows.FOLDERID_ProgramFiles,
	windows.FOLDERID_ProgramFilesX86,
	windows.FOLDERID_ProgramData,
	windows.FOLDERID_UserProfiles,
}

// isSystemFolder reports whether path is one of systemFolders, or is below one.
func isSystemFolder(path string) bool {
	for _, id := range systemFolders {
		folder, err := windows.KnownFolderPath(id, 0)
		if err != nil {
			continue
		}
		if strings.HasPrefix(strings.ToLower(path)+`\`, strings.ToLower(folder)+`\`) {
			return true
		}
	}
	return false
}

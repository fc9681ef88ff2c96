package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

const settingsFormat = 1

const doubleTheBackslashes = `in JSON, double each backslash of a path, as in "C:\\temp"`

// SettingsPath returns where the settings file is.
func SettingsPath(m Machine) string { return filepath.Join(m.SettingsDir(), "settings.json") }

// LoadSettings reads the settings file. The error for a broken one names the line.
func LoadSettings(m Machine) (Settings, error) {
	data, err := files.ReadTrusted(SettingsPath(m), netconf.MaxFileSize)
	if err != nil {
		return Settings{}, files.FaultOf(err)
	}
	s, err := parseSettings(data)
	if err != nil {
		return Settings{}, fmt.Errorf("%s: %w", SettingsPath(m), err)
	}
	return s, nil
}

func parseSettings(file []byte) (Settings, error) {
	data, err := asUTF8(file)
	if err != nil {
		return Settings{}, err
	}
	members, err := jsonobj.Parse(data)
	if err != nil && strings.Contains(err.Error(), "escape") {
		return Settings{}, fmt.Errorf("%w: %s", err, doubleTheBackslashes)
	}
	if err != nil {
		return Settings{}, err
	}
	if value, end := textWithControl(data); value != "" {
		return Settings{}, fmt.Errorf("line %d: %w: %s", lineAt(data, end), controlError(value), doubleTheBackslashes)
	}
	var s Settings
	if key, err := s.decode(members); err != nil {
		return Settings{}, fmt.Errorf("line %d: %w", lineOfKey(data, key), err)
	}
	return s, nil
}

// asUTF8 returns the text of a file that is saved as UTF-8, or as UTF-16 with a byte order mark. It refuses any
// other, such as the ANSI of Windows PowerShell's Set-Content, in which an adapter's name would match nothing.
func asUTF8(file []byte) ([]byte, error) {
	data, savedAs := textfile.Decode(file)
	// UTF-16 without its byte order mark shows as zeros.
	bad := bytes.IndexByte(data, 0)
	if savedAs != "UTF-16" && !utf8.Valid(file) {
		bad = bytes.IndexRune(data, utf8.RuneError)
	}
	if bad >= 0 {
		return nil, fmt.Errorf("line %d: it is not valid UTF-8: save the file as UTF-8, "+
			"in PowerShell with Set-Content -Encoding UTF8", lineAt(data, bad))
	}
	return data, nil
}

// decode fills in s. With an error it returns the key that is at fault.
func (s *Settings) decode(members jsonobj.Object) (key string, err error) {
	if string(members.Get("format")) != strconv.Itoa(settingsFormat) {
		return "format", fmt.Errorf(`this release reads only "format": %d`, settingsFormat)
	}
	for _, m := range members {
		decoder := json.NewDecoder(bytes.NewReader(jsonobj.Object{m}.Bytes()))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(s); err != nil {
			return m.Key, fmt.Errorf("%s is no setting, or its value is of the wrong kind", text.Quote(m.Key))
		}
	}
	s.Mode = strings.ToLower(s.Mode)
	return s.Check()
}

// checkTexts refuses JSON in which a string has a control character. No setting needs one, and "C:\temp\ready.txt" is
// valid JSON with a tab and a carriage return.
func checkTexts(data []byte) error {
	if value, _ := textWithControl(data); value != "" {
		return controlError(value)
	}
	return nil
}

func controlError(value string) error {
	return errors.New(text.Quote(value) + " has a control character, such as a tab")
}

// textWithControl returns the first string in JSON that has a control character, and the offset of its end.
// It returns "" if none has.
func textWithControl(data []byte) (value string, end int) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if err != nil {
			return "", 0
		}
		value, isText := token.(string)
		if isText && strings.ContainsFunc(value, unicode.IsControl) {
			return value, int(decoder.InputOffset())
		}
	}
}

func lineAt(data []byte, offset int) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }

// lineOfKey returns the first line that has the key in any letter case, or 1 if none does.
func lineOfKey(data []byte, key string) int {
	lower := bytes.ToLower(data)
	offset := bytes.Index(lower, []byte(`"`+strings.ToLower(key)+`"`))
	return lineAt(lower, max(offset, 0))
}

// encode returns the content of the settings file.
func (s Settings) encode() []byte {
	data, _ := json.MarshalIndent(s, "", "  ") // A plain value always encodes.
	return append(data, '\n')
}

// store replaces a file in the settings' folder. It falls back on writing in place, which a full disk allows.
// The off switch must work there too.
func store(path string, data []byte) error {
	files.RemoveTemporary(path)
	err := files.WritePrivate(path, data)
	if err == nil || !exists(path) {
		return err
	}
	return files.InFolder(filepath.Dir(path), func() error { return overwrite(path, data) })
}

func overwrite(path string, data []byte) error {
	f, err := files.OpenPrivate(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err := f.WriteAt(data, 0); err != nil {
		return err
	}
	if err := f.Truncate(int64(len(data))); err != nil {
		return err
	}
	return f.Sync()
}

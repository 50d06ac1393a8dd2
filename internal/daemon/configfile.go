package daemon

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"cellmeter/gpu"
	"cellmeter/internal/evidence"
	"cellmeter/internal/recorder"
	"cellmeter/internal/textfile"
	"cellmeter/scrape"
)

// configFile points into a Config, so that a key which is left out keeps its default.
type configFile struct {
	Host          *string       `yaml:"host"`
	Listen        *list         `yaml:"listen"`
	MetricsListen *list         `yaml:"metrics_listen"`
	SocketGroup   *string       `yaml:"socket_group"`
	WebConfigFile string        `yaml:"web_config_file"`
	State         string        `yaml:"state"`
	Engines       []engineEntry `yaml:"engines"`
	GPU           list          `yaml:"gpu"`
	Profiles      list          `yaml:"profiles"`
	Interval      *autoInterval `yaml:"interval"`
	HostInterval  *interval     `yaml:"host_interval"`
	SettleTimeout *duration     `yaml:"settle_timeout"`
	ScrapeTimeout *duration     `yaml:"scrape_timeout"`
	MaxCellAge    *duration     `yaml:"max_cell_age"`
	Retention     *duration     `yaml:"retention"`
	Limits        limitsEntry   `yaml:"limits"`
}

type limitsEntry struct {
	OpenCells        *count    `yaml:"open_cells"`
	Marks            *count    `yaml:"marks"`
	Phases           *count    `yaml:"phases"`
	Uploads          *count    `yaml:"uploads"`
	UploadBytes      *size     `yaml:"upload_bytes"`
	ResultsBytes     *size     `yaml:"results_bytes"`
	MinInterval      *duration `yaml:"min_interval"`
	MaxSettleTimeout *duration `yaml:"max_settle_timeout"`
}

type engineEntry struct {
	Name            string `yaml:"name"`
	URL             string `yaml:"url"`
	Unit            string `yaml:"unit"`
	Container       string `yaml:"container"`
	PID             count  `yaml:"pid"`
	Cgroup          string `yaml:"cgroup"`
	Log             string `yaml:"log"`
	BearerTokenFile string `yaml:"bearer_token_file"`
	BasicAuthFile   string `yaml:"basic_auth_file"`
	CAFile          string `yaml:"ca_file"`
	CertFile        string `yaml:"cert_file"`
	KeyFile         string `yaml:"key_file"`
	Insecure        bool   `yaml:"insecure_skip_verify"`
}

// ReadConfig returns the defaults with what the file at path gives in their place.
func ReadConfig(path string) (Config, error) {
	c := DefaultConfig()
	text, err := textfile.Read(path, 1<<20)
	if err != nil {
		return c, err
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err == nil {
		err = c.parse(text, folder)
	}
	if err != nil {
		return c, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

func (c *Config) parse(text []byte, folder string) (err error) {
	l := &c.Limits
	file := configFile{
		Host: &c.Host, Listen: (*list)(&c.Listen), MetricsListen: (*list)(&c.MetricsListen), SocketGroup: &c.SocketGroup,
		Interval: (*autoInterval)(&c.Interval), HostInterval: (*interval)(&c.HostInterval),
		SettleTimeout: (*duration)(&c.SettleTimeout), ScrapeTimeout: (*duration)(&c.ScrapeTimeout),
		MaxCellAge: (*duration)(&c.MaxCellAge), Retention: (*duration)(&c.Retention),
		Limits: limitsEntry{
			(*count)(&l.OpenCells), (*count)(&l.Marks), (*count)(&l.Phases), (*count)(&l.Uploads),
			(*size)(&l.UploadBytes), (*size)(&l.ResultsBytes), (*duration)(&l.MinInterval), (*duration)(&l.MaxSettleTimeout),
		},
	}
	if err := decodeOne(text, &file); err != nil {
		return err
	}
	resolve := func(path string) string {
		path = strings.NewReplacer("${CREDENTIALS_DIRECTORY}", credentials(), "$CREDENTIALS_DIRECTORY", credentials()).Replace(path)
		if path == "" || path == recorder.None || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(folder, path)
	}
	c.WebConfigFile, c.State = resolve(file.WebConfigFile), cmp.Or(resolve(file.State), c.State)
	for _, addresses := range [][]string{c.Listen, c.MetricsListen} {
		for i, address := range addresses {
			if path, isSocket := strings.CutPrefix(address, unixPrefix); isSocket && !strings.HasPrefix(path, "@") {
				addresses[i] = unixPrefix + resolve(path)
			}
		}
	}
	for _, path := range file.Profiles {
		c.ProfileFiles = append(c.ProfileFiles, resolve(path))
	}
	if c.GPU, err = gpu.ParseSelection(strings.Join(file.GPU, ",")); err != nil {
		return fmt.Errorf("gpu: %w", err)
	}
	for i, entry := range file.Engines {
		if len(file.Engines) == 1 {
			entry.Name = cmp.Or(entry.Name, recorder.DefaultEngine)
		}
		if err := c.addEngine(entry, resolve); err != nil {
			return fmt.Errorf("engine %d: %w", i+1, err)
		}
	}
	return nil
}

// credentials stays as it was written outside a unit with credentials, so that the error about the file shows it.
func credentials() string {
	return cmp.Or(os.Getenv("CREDENTIALS_DIRECTORY"), "$CREDENTIALS_DIRECTORY")
}

func decodeOne(text []byte, file *configFile) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	err := decoder.Decode(file)
	for err == nil {
		var more any
		if err = decoder.Decode(&more); more != nil {
			return errors.New("it holds several YAML documents; join them into one")
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	// The library's messages name our types.
	message := regexp.MustCompile(`field (.*) not found in type \S+`).ReplaceAllString(err.Error(), `unknown key "$1"`)
	return errors.New(strings.NewReplacer(
		"yaml: unmarshal errors:\n  ", "", "yaml: ", "", "cannot unmarshal", "found", "into []daemon.engineEntry", "where a list of engines belongs, each starting with \"- url:\"",
		"into daemon.engineEntry", "where an engine's keys belong, such as url", "into daemon.limitsEntry", "where keys belong", "into daemon.configFile", "where keys belong",
		"found character that cannot start any token", "a tab, or a character that needs quotes, starts a key or a value; indent with spaces",
	).Replace(message))
}

func (c *Config) addEngine(entry engineEntry, resolve func(string) string) error {
	switch {
	case entry.URL == "":
		return errors.New("it has no url")
	case !evidence.IsEngineName(entry.Name):
		return fmt.Errorf("its name %q must be 1 to 64 letters, digits, dots, dashes and underscores", entry.Name)
	case slices.ContainsFunc(c.Engines, func(e recorder.Engine) bool { return e.Name == entry.Name }):
		return fmt.Errorf("two engines are named %s", entry.Name)
	}
	if _, err := scrape.Redact(entry.URL); err != nil {
		return err
	}
	c.Engines = append(c.Engines, recorder.Engine{
		Name: entry.Name, Address: entry.URL, Unit: entry.Unit, Container: entry.Container, PID: int(entry.PID),
		Cgroup: resolve(entry.Cgroup), Log: resolve(entry.Log),
		Access: evidence.Access{
			BearerTokenFile: resolve(entry.BearerTokenFile), BasicAuthFile: resolve(entry.BasicAuthFile),
			CAFile: resolve(entry.CAFile), CertFile: resolve(entry.CertFile), KeyFile: resolve(entry.KeyFile), Insecure: entry.Insecure,
		},
	})
	return nil
}

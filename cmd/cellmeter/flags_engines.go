package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cellmeter/delta"
	"cellmeter/internal/evidence"
	"cellmeter/internal/recorder"
	"cellmeter/internal/textfile"
	"cellmeter/scrape"
)

// engineFlags say how to reach the engines.
type engineFlags struct {
	engines []string
	access  evidence.Access
	timeout time.Duration
}

func (f *engineFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.engines, "engine", nil, "an engine's `[NAME=]URL`: localhost:8000, http://host:8000/v1 or its metrics page; with a daemon, a configured NAME (repeatable)")
	flags.StringVar(&f.access.BearerTokenFile, "bearer-token-file", "", "a `FILE` with the engine's API key (default: $"+recorder.BearerTokenVariable+")")
	flags.StringVar(&f.access.BasicAuthFile, "basic-auth-file", "", "a `FILE` with USER:PASSWORD (default: $"+recorder.BasicAuthVariable+")")
	flags.StringVar(&f.access.CAFile, "ca-file", "", "a PEM `FILE` of the authorities to trust")
	flags.StringVar(&f.access.CertFile, "cert-file", "", "a PEM `FILE` with a client certificate")
	flags.StringVar(&f.access.KeyFile, "key-file", "", "a PEM `FILE` with its key")
	flags.BoolVar(&f.access.Insecure, "insecure-skip-verify", false, "do not check the engine's certificate")
	flags.DurationVar(&f.timeout, "scrape-timeout", recorder.DefaultScrapeTimeout, "longest wait for one scrape")
}

// parse never quotes an address in its errors, because it may hold a password.
func (f *engineFlags) parse() (engines []recorder.Engine, access evidence.Access, err error) {
	if f.timeout <= 0 {
		return nil, access, usageError("--scrape-timeout must be more than 0")
	}
	for i, text := range f.engines {
		e := recorder.Engine{Name: recorder.DefaultEngine, Address: text}
		if len(f.engines) > 1 {
			e.Name = fmt.Sprint(recorder.DefaultEngine, i+1)
		}
		if name, address, named := strings.Cut(text, "="); named && !strings.ContainsAny(name, ":/?@") {
			if !evidence.IsEngineName(name) {
				return nil, access, usageError("--engine: the name %q must be up to 64 letters, digits, dots, dashes and underscores", name)
			}
			e.Name, e.Address = name, address
		}
		if _, err := scrape.Redact(e.Address); err != nil {
			return nil, access, usageError("--engine: %w", err)
		}
		if slices.ContainsFunc(engines, func(other recorder.Engine) bool { return other.Name == e.Name }) {
			return nil, access, usageError("--engine: two engines are named %s", e.Name)
		}
		engines = append(engines, e)
	}
	access = f.access
	err = makeAbsolute(&access.BearerTokenFile, &access.BasicAuthFile, &access.CAFile, &access.CertFile, &access.KeyFile)
	return engines, access, err
}

// profileFlags add engines to those that are built in.
type profileFlags struct{ files []string }

func (f *profileFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.files, "profile", nil, "a YAML `FILE` that describes another engine (repeatable)")
}

func (f *profileFlags) profiles() (profiles []delta.Profile, err error) {
	for _, path := range f.files {
		text, err := textfile.Read(path, 1<<20)
		if err != nil {
			return nil, err
		}
		profile, err := delta.ParseProfile(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		profiles = append(profiles, profile)
	}
	return append(profiles, delta.BuiltinProfiles()...), nil
}

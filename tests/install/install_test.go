//go:build install

// Package install_test uses the project as a stranger does, from outside the
// checkout. It compiles everything afresh, so it runs only by "make install-check".
package install_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

var release = module.Version{Path: "github.com/gpuisa/gpuisa", Version: "v0.0.1"}

func fileURL(dir string) string {
	return "file:///" + strings.TrimPrefix(filepath.ToSlash(dir), "/")
}

// isolate gives the go command an empty module cache, and no source of modules but this machine's files.
func isolate(t *testing.T, root string) (proxy string) {
	testfiles.Run(t, root, "go", "mod", "download", "all")
	cache := strings.TrimSpace(testfiles.Run(t, root, "go", "env", "GOMODCACHE"))
	proxy = t.TempDir()
	for name, value := range map[string]string{
		"GOPROXY":            fileURL(proxy) + "," + fileURL(filepath.Join(cache, "cache", "download")),
		"GOMODCACHE":         t.TempDir(),
		"GOBIN":              t.TempDir(),
		"GOFLAGS":            "-modcacherw -trimpath",
		"GOSUMDB":            "off",
		"GONOPROXY":          "none",
		"GOWORK":             "off",
		"CGO_ENABLED":        "0",
		"GIT_ALLOW_PROTOCOL": "file",
	} {
		t.Setenv(name, value)
	}
	return proxy
}

func TestFromModuleZip(t *testing.T) {
	files := testfiles.Read(t, testtool.Root(t))
	root := testfiles.New(t, files)
	var archive bytes.Buffer
	testfiles.Must(t, zip.CreateFromDir(&archive, release, root))
	testfiles.Write(t, filepath.Join(isolate(t, root), release.Path, "@v"), testfiles.Files{
		"list":                    release.Version + "\n",
		release.Version + ".info": `{"Version": "` + release.Version + `"}`,
		release.Version + ".mod":  files["go.mod"],
		release.Version + ".zip":  archive.String(),
	})
	useAsAStranger(t, root)
}

func TestFromGitURL(t *testing.T) {
	root := testfiles.New(t, testfiles.Read(t, testtool.Root(t)))
	testfiles.Commit(t, root)
	testfiles.Run(t, root, "git", "tag", "--no-sign", release.Version)
	isolate(t, root)
	t.Setenv("GONOPROXY", release.Path)
	t.Setenv("GIT_CONFIG_COUNT", "1")
	t.Setenv("GIT_CONFIG_KEY_0", "url."+fileURL(root)+".insteadOf")
	t.Setenv("GIT_CONFIG_VALUE_0", "https://"+release.Path)
	useAsAStranger(t, root)
}

func useAsAStranger(t *testing.T, root string) {
	bin := os.Getenv("GOBIN")
	for _, command := range []string{"isagen", "gpuisa"} {
		testfiles.Run(t, bin, "go", "install", release.Path+"/cmd/"+command+"@"+release.Version)
		version := testfiles.Run(t, bin, filepath.Join(bin, command), "--version")
		for _, want := range []string{command + " " + release.Version + "\n", "\nSPIR-V ", "\nPTX "} {
			if !strings.Contains(version, want) {
				t.Errorf("%s --version lacks %q:\n%s", command, want, version)
			}
		}
	}

	// This module requires nothing, so it builds only if the standard library is enough.
	own := t.TempDir()
	testfiles.Run(t, own, "go", "mod", "init", "example.com/own")
	testfiles.Run(t, own, filepath.Join(bin, "isagen"), "--out", "internal/isa")
	testfiles.Run(t, own, "go", "build", "./internal/isa/spirv/...", "./internal/isa/ptx")

	user := testfiles.New(t, testfiles.Read(t, filepath.Join(root, "examples", "hello")))
	testfiles.Run(t, user, "go", "mod", "init", "example.com/user")
	testfiles.Run(t, user, "go", "get", release.Path+"/...@"+release.Version)
	testfiles.Run(t, user, "go", "build", release.Path+"/isa/...", release.Path+"/emit/...")
	if diff := cmp.Diff(runExample(t, root, "./examples/hello"), runExample(t, user, ".")); diff != "" {
		t.Errorf("the README's example gives another result outside the checkout:\n%s", diff)
	}
}

// runExample returns what a program prints and the files that it writes.
func runExample(t *testing.T, module, pkg string) testfiles.Files {
	program, dir := filepath.Join(t.TempDir(), "hello.exe"), t.TempDir()
	testfiles.Run(t, module, "go", "build", "-o", program, pkg)
	printed := testfiles.Run(t, dir, program)
	result := testfiles.Read(t, dir)
	if printed == "" && len(result) == 0 {
		t.Error("the example made nothing")
	}
	result["what it printed"] = printed
	return result
}

package gen

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/gpuisa/gpuisa/gen/review"
	"github.com/gpuisa/gpuisa/gen/source"
)

// Review reports in Markdown on the difference between two revisions of the
// grammars. Each is a folder, a git revision, or REVISION:FOLDER.
func (p Project) Review(ctx context.Context, before, after string) (string, error) {
	var sides [2][]review.Revision
	var errs [2]error
	var group sync.WaitGroup
	for i, name := range []string{before, after} {
		group.Go(func() { sides[i], errs[i] = p.loadRevision(ctx, name) })
	}
	group.Wait()
	if err := cmp.Or(errs[:]...); err != nil {
		return "", err
	}
	var parts []string
	for i, g := range Generators() {
		parts = append(parts, review.Markdown(g.Name, sides[0][i], sides[1][i]))
	}
	return strings.Join(parts, "\n"), nil
}

// loadRevision returns one Revision for each of the Generators.
func (p Project) loadRevision(ctx context.Context, name string) ([]review.Revision, error) {
	own, err := p.Grammars("")
	if err != nil {
		return nil, err
	}
	var set source.Set
	if isDir(name) {
		set, err = readReplacements(own, os.DirFS(name), name)
	} else {
		set, err = p.readFromGit(ctx, own, name)
	}
	if err != nil {
		return nil, err
	}
	// Lending a whole release the sets that it lacks would hide that they are new.
	_, hasCore := set[coreGrammar]
	wholeRelease := hasCore && slices.ContainsFunc(slices.Collect(maps.Keys(set)), isExtendedSet)
	for name, file := range own {
		if _, given := set[name]; !given && (!wholeRelease || !isExtendedSet(name)) {
			set[name] = file
		}
	}

	var revisions []review.Revision
	for _, g := range Generators() {
		model, err := g.Load(set)
		if err != nil {
			return nil, err
		}
		revisions = append(revisions, review.Revision{Name: g.Revision(model), Items: model.Items()})
	}
	return revisions, nil
}

// readFromGit reads the grammars at a revision of the repository around the
// working directory, which may also be a clone of Khronos's SPIRV-Headers.
func (p Project) readFromGit(ctx context.Context, own source.Set, name string) (source.Set, error) {
	revision, _, hasFolder := strings.Cut(name, ":")
	top, err := git(ctx, "", "rev-parse", "--show-toplevel")
	if err != nil {
		return nil, fmt.Errorf("%s: not a folder, and git cannot look it up as a revision: %w", name, err)
	}
	if _, err := git(ctx, "", "rev-parse", "--verify", "--end-of-options", revision+"^{tree}"); err != nil {
		return nil, fmt.Errorf("%s: neither a folder nor a git revision", name)
	}
	candidates, dir := []string{name}, ""
	if !hasFolder {
		candidates, dir = []string{name + ":./" + grammarDir, name + ":" + grammarDir, name + ":" + khronosDir}, p.Root
	}
	for _, candidate := range candidates {
		tree, err := git(ctx, dir, "rev-parse", "--verify", "--end-of-options", candidate)
		if err != nil {
			continue
		}
		archive, err := git(ctx, strings.TrimSpace(top), "archive", "--format=zip", "-0", strings.TrimSpace(tree))
		if err != nil {
			return nil, source.Placed(name, err)
		}
		folder, err := zip.NewReader(strings.NewReader(archive), int64(len(archive)))
		if err != nil {
			return nil, source.Placed(name, err)
		}
		return readReplacements(own, folder, strings.Replace(candidate, ":./", ":", 1))
	}
	return nil, fmt.Errorf("%s: this revision has no such folder of grammars; name one as in %s:third_party/grammar", name, revision)
}

func git(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = dir
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(string(bytes.TrimSpace(exit.Stderr)))
	}
	return string(out), err
}

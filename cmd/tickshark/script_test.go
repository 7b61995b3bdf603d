package main

import (
	"compress/gzip"
	"errors"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tickshark/tickshark/capture"
)

var update = flag.Bool("update", false, "rewrite the expected output in the scripts")

const capturesDir = "../../fixtures/captures"

// TestMain puts the real command on the PATH, as tickshark.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"tickshark": main})
}

// TestScripts runs testdata/script. Beside testscript's own, a script has:
//
//	$CAPTURES       the folder fixtures/captures
//	unpack FOLDER   copies the files of that folder of $CAPTURES here, unzipped
//	exits N CMD...  runs a command, which must end with that status
//	[sniffing]      holds if packets may be captured
func TestScripts(t *testing.T) {
	captures, err := filepath.Abs(capturesDir)
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:           "testdata/script",
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Setenv("CAPTURES", captures)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits,
			"unpack": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(unpack(filepath.Join(captures, args[0]), ts.MkAbs(".")))
			},
		},
		Condition: func(condition string) (bool, error) {
			if condition != "sniffing" {
				return false, errors.New("unknown condition " + condition)
			}
			return canSniff() == nil, nil
		},
	})
}

func canSniff() error {
	source, err := capture.ListenOn([]string{"lo"}, capture.ListenOptions{})
	if err != nil {
		return err
	}
	return source.Close()
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got, err := statusOf(ts.Exec(args[1], args[2:]...))
	ts.Check(err)
	if got != want {
		ts.Fatalf("exit status %d, want %d", got, want)
	}
}

func statusOf(err error) (int, error) {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	}
	return 0, err
}

func unpack(from, to string) error {
	paths, err := filepath.Glob(filepath.Join(from, "*.gz"))
	if len(paths) == 0 {
		return errors.Join(err, errors.New("no compressed files in "+from))
	}
	for _, path := range paths {
		data, err := unzip(path)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(to, strings.TrimSuffix(filepath.Base(path), ".gz")), data, 0o666); err != nil {
			return err
		}
	}
	return nil
}

func unzip(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	plain, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(plain)
}

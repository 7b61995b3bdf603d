package outfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

// File is an output that is being written.
type File struct {
	name string // as the user gave it
	file *os.File
	// target is the path that the file is to take. It is empty once the file
	// has taken it, and for what is written directly.
	target string
	err    error // of the first write that failed
}

// createBeside creates a temporary file in the folder of the output. The
// libraries for this need Unix, and cannot publish a file that goes on growing.
func (o Output) createBeside(old fs.FileInfo) (*File, error) {
	target := followLinks(o.Path)
	folder, _ := filepath.Split(target)
	mode := fs.FileMode(0o666)
	if o.IsPrivate {
		mode = 0o600
	} else if old != nil {
		mode = old.Mode().Perm()
	}
	file, err := os.OpenFile(folder+".tickshark-"+rand.Text()+".part", os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, cannotWrite(o.Path, err)
	}
	if user, group, ok := sudoCaller(); ok {
		_ = file.Chown(user, group) // a file system without owners is no reason to lose a capture
	}
	return &File{name: o.Path, file: file, target: target}, nil
}

// followLinks returns where a symbolic link leads, even if nothing is there yet.
func followLinks(path string) string {
	const maxLinks = 40
	for range maxLinks {
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if folder, _ := filepath.Split(path); !filepath.IsAbs(next) {
			next = folder + next // cleaning would misread a ".." after a linked folder
		}
		path = next
	}
	return path
}

func sudoCaller() (user, group int, ok bool) {
	user, userErr := strconv.Atoi(os.Getenv("SUDO_UID"))
	group, groupErr := strconv.Atoi(os.Getenv("SUDO_GID"))
	return user, group, os.Geteuid() == 0 && userErr == nil && groupErr == nil
}

// MakeFolder creates a folder and any that lead to it. Under sudo, those that
// are new belong to the user who called.
func MakeFolder(path string) error {
	var missing []string
	for p := filepath.Clean(path); p != filepath.Dir(p); p = filepath.Dir(p) {
		if _, err := os.Lstat(p); errors.Is(err, fs.ErrNotExist) {
			missing = append(missing, p)
		}
	}
	if err := os.MkdirAll(path, 0o777); err != nil {
		return err
	}
	if user, group, ok := sudoCaller(); ok {
		for _, p := range missing {
			_ = os.Lchown(p, user, group) // as for a file
		}
	}
	return nil
}

func (f *File) Write(b []byte) (int, error) {
	n, err := f.file.Write(b)
	if err != nil {
		err = cannotWrite(f.name, err)
		f.err = cmp.Or(f.err, err)
	}
	return n, err
}

// Publish gives the file its name while it is still growing, for a recording
// whose first part is worth having and which others may follow.
func (f *File) Publish() error {
	target := f.target
	if target == "" {
		return f.err
	}
	if err := f.Close(); err != nil { // Windows cannot rename an open file
		return err
	}
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return cannotWrite(f.name, err)
	}
	f.file = file
	return nil
}

// Close gives the file its name, unless a write failed. It leaves standard
// output open.
func (f *File) Close() error {
	defer f.Discard()
	if f.err != nil || f.file == os.Stdout {
		return f.err
	}
	var err error
	if f.target == "" {
		err = f.file.Close()
	} else if err = cmp.Or(f.file.Sync(), f.file.Close()); err == nil {
		err = os.Rename(f.file.Name(), f.target)
	}
	if err != nil {
		return cannotWrite(f.name, err)
	}
	f.target = ""
	return nil
}

// Discard closes the file, and removes it if it has not taken its name.
func (f *File) Discard() {
	if f.file != os.Stdout {
		_ = f.file.Close() // it may be closed already
	}
	if f.target != "" {
		_ = os.Remove(f.file.Name()) // nothing more can be done
	}
}

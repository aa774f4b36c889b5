package offline

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/google/renameio/v2"

	"github.com/paddock/paddock/internal/vfs"
	"github.com/paddock/paddock/internal/znode/state"
	"github.com/paddock/paddock/snapshot"
)

// BackupOptions say where a backup comes from and goes to.
type BackupOptions struct {
	URL   string      // of the admin port's snapshot command
	Auth  string      // the super user's user:password
	TLS   *tls.Config // for an https URL; nil trusts the system's authorities
	To    string
	Force bool // replace To
	// Progress is given the file's size, and returns a writer for its bytes as they come.
	Progress func(size int64) io.Writer
}

// Backup copies a running server's state to a private file, which gets its name
// only once it is durable and has been loaded.
func Backup(ctx context.Context, o BackupOptions) (Result, error) {
	checkTarget := func() error {
		if o.Force {
			return nil
		}
		return mustNotExist(o.To, "give --force to replace it")
	}
	if err := checkTarget(); err != nil {
		return Result{}, err
	}
	dir := filepath.Dir(o.To)
	file, err := renameio.NewPendingFile(o.To, renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = file.Cleanup() }() // nothing depends on a temporary file's removal
	zxid, err := download(ctx, o, file)
	if err != nil {
		return Result{}, err
	}
	st, err := snapshot.Load(vfs.OS{}, file.Name())
	result, err := o.checkLoaded(zxid, st, err)
	if err != nil {
		return Result{}, err
	}
	if err := checkTarget(); err != nil {
		return Result{}, err
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return Result{}, err
	}
	return result, vfs.OS{}.SyncDir(dir)
}

// BackupTo is Backup into a stream, which To only names. The bytes are loaded as they
// pass, so after an error the stream has had some of a backup that will not restore.
func BackupTo(ctx context.Context, o BackupOptions, stream io.Writer) (Result, error) {
	in, out := io.Pipe()
	var st *state.State
	var loadErr error
	var loading sync.WaitGroup
	loading.Go(func() {
		st, loadErr = snapshot.LoadFrom(in, o.To)
		in.CloseWithError(loadErr)
	})
	zxid, err := download(ctx, o, io.MultiWriter(stream, out))
	out.CloseWithError(err)
	loading.Wait()
	result, loadErr := o.checkLoaded(zxid, st, loadErr)
	return result, cmp.Or(err, loadErr)
}

// checkLoaded fails unless the download has loaded, at the zxid that was announced. It closes the state.
func (o BackupOptions) checkLoaded(zxid int64, st *state.State, loadErr error) (Result, error) {
	if loadErr != nil {
		return Result{}, fmt.Errorf("what %s sent does not load: %w", o.URL, loadErr)
	}
	defer st.Close()
	if st.Zxid != zxid {
		return Result{}, fmt.Errorf("%s announced zxid %#x and sent %#x", o.URL, zxid, st.Zxid)
	}
	return resultOf(o.To, st), nil
}

func download(ctx context.Context, o BackupOptions, file io.Writer) (zxid int64, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, o.URL, nil)
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", "digest "+o.Auth)
	// A bare transport follows no redirect and uses no proxy, so the password goes only where it was sent.
	response, err := (&http.Transport{DisableKeepAlives: true, TLSClientConfig: o.TLS}).RoundTrip(request)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", o.URL, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 400))
		status := response.StatusCode
		return 0, fmt.Errorf("%s answered %d %s: %q", o.URL, status, http.StatusText(status), reason)
	}
	zxid, zxidErr := strconv.ParseInt(response.Header.Get("last_zxid"), 0, 64)
	size, sizeErr := strconv.ParseInt(response.Header.Get("snapshot_size"), 10, 64)
	if zxidErr != nil || sizeErr != nil || size <= 0 {
		return 0, fmt.Errorf("%s sent no snapshot: is it Paddock's admin port?", o.URL)
	}
	if n, err := io.CopyN(io.MultiWriter(file, o.Progress(size)), response.Body, size); err != nil {
		return 0, fmt.Errorf("the backup stopped after %d of %d bytes: %w", n, size, err)
	}
	return zxid, nil
}

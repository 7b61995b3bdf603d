package report

import "testing"

func TestTableWrapsItsWidestColumnAndKeepsWideCharactersStraight(t *testing.T) {
	var p page
	p.table(table{headings: []string{"name", "n", "text"}, right: []int{1}, rows: []tableRow{
		{cells: []string{"東京", "7", "short"}, mark: true, note: "a note"},
		{cells: []string{"x", unbroken("10 ms"), "a text that is much too long for what is left of the line, with a --long-flag in it"}},
	}})
	want := `  name      n  text
> 東京      7  short
        a note
  x     10 ms  a text that is much too long for what is left of the line, with a
               --long-flag in it
`
	if p.text.String() != want {
		t.Errorf("got\n%swant\n%s", &p.text, want)
	}
}

func TestShortenerDropsOnlySharedFolders(t *testing.T) {
	short := shortener([]string{"/runs/a/m.pcap", "/runs/ab/m.pcap"})
	if got, want := short.Replace("/runs/ab/m.pcap against /runs/a/m.pcap"), "ab/m.pcap against a/m.pcap"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAShellsPipesKeepTheirPaths(t *testing.T) {
	if got := shortNames([]string{"/dev/fd/63", "/dev/fd/62"})[0]; got != "/dev/fd/63" {
		t.Errorf("got %q", got)
	}
}

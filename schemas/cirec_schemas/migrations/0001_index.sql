-- Paths and file names are the file system's bytes, so that any name is kept exactly.

CREATE TABLE settings (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL
) WITHOUT ROWID;

-- A folder that was given to `add`, or that holds a file that was. Roots may lie inside one another.
CREATE TABLE roots (
    id       INTEGER PRIMARY KEY,
    path     BLOB NOT NULL,
    relative BLOB NOT NULL,              -- from the index's folder, to find photos that moved along with it
    turn     INTEGER,                    -- the order in which roots were last added; NULL if only files were
    labels   BLOB,                       -- the rule last given
    exclude  TEXT NOT NULL DEFAULT '[]'  -- JSON list of patterns
);

-- Each real folder has one row, under whichever root reached it first.
CREATE TABLE folders (
    id      INTEGER PRIMARY KEY,
    root    INTEGER NOT NULL REFERENCES roots,
    path    BLOB NOT NULL,               -- below the root, with '/' between names; empty for the root itself
    mount   INTEGER NOT NULL DEFAULT 0,  -- it has been seen on another file system than the folder around it
    removed INTEGER NOT NULL DEFAULT 0,  -- `remove` took it out, so adding the folder around it leaves it out
    UNIQUE (root, path)
);

-- Every image has a signature under the default method's active model.
CREATE TABLE images (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    folder   INTEGER NOT NULL REFERENCES folders,
    name     BLOB NOT NULL,
    digest   BLOB NOT NULL,              -- the first 16 bytes of the content's SHA-256
    size     INTEGER NOT NULL,
    modified INTEGER NOT NULL,           -- nanoseconds
    width    INTEGER NOT NULL,
    height   INTEGER NOT NULL,
    away     INTEGER NOT NULL DEFAULT 0, -- the content is not at this path now
    disk     INTEGER,                    -- the same for images that went away all at once, as with an unplugged disk
    by_hand  INTEGER NOT NULL DEFAULT 0, -- its labels, even none, were set with `label`
    split    TEXT
);
CREATE INDEX images_by_place ON images (folder, name);
CREATE INDEX images_by_digest ON images (digest, name);
CREATE INDEX images_away ON images (digest, name) WHERE away;

CREATE TABLE labels (
    image     INTEGER NOT NULL REFERENCES images ON DELETE CASCADE,
    position  INTEGER NOT NULL,
    label     TEXT NOT NULL,
    source    TEXT NOT NULL,
    difficult INTEGER NOT NULL,          -- counts neither as present nor as absent
    PRIMARY KEY (image, position)
) WITHOUT ROWID;
CREATE INDEX labels_by_label ON labels (label, difficult);

-- What `duplicates` starts from; cirec_cli/images/sketch.py defines the bytes. Every image has one.
CREATE TABLE sketches (
    image  INTEGER PRIMARY KEY REFERENCES images ON DELETE CASCADE,
    sketch BLOB NOT NULL
);

-- Files that `remove` took out, which adding the folder around them leaves out.
CREATE TABLE removed (
    id       INTEGER PRIMARY KEY,
    folder   INTEGER NOT NULL REFERENCES folders,
    name     BLOB NOT NULL,
    digest   BLOB NOT NULL,
    size     INTEGER NOT NULL,
    modified INTEGER NOT NULL,
    sketch   BLOB NOT NULL,              -- to tell the file when edited from another photo of its name
    follows  INTEGER NOT NULL            -- whether it stays out when it moves; not if it was already missing
);
CREATE INDEX removed_by_place ON removed (folder, name);
CREATE INDEX removed_by_digest ON removed (digest);

CREATE TABLE skipped (
    folder INTEGER NOT NULL REFERENCES folders,
    name   BLOB NOT NULL,                -- empty for the folder itself
    reason BLOB NOT NULL,
    PRIMARY KEY (folder, name)
) WITHOUT ROWID;

-- Files that have been hashed and are not indexed yet, so that an interrupted `add` does not read them all again.
CREATE TABLE hashed (
    folder   INTEGER NOT NULL REFERENCES folders,
    name     BLOB NOT NULL,
    size     INTEGER NOT NULL,
    modified INTEGER NOT NULL,
    digest   BLOB NOT NULL,
    PRIMARY KEY (folder, name)
) WITHOUT ROWID;

-- A method and what it learned. A name has one active model, and at most one being prepared to replace it.
CREATE TABLE models (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    name         TEXT NOT NULL,
    active       INTEGER NOT NULL,
    settings     TEXT NOT NULL,          -- JSON: the method file with every default filled in
    versions     TEXT NOT NULL,          -- JSON: each plugin's version
    seed         INTEGER NOT NULL,
    sample       TEXT NOT NULL,          -- fingerprint of the images learned from
    learned_from INTEGER NOT NULL,       -- how many those were; 0 until it has learned
    arrays       BLOB,                   -- in the safetensors format
    UNIQUE (name, active)
);

-- Signatures lie in blocks, which read 16 times faster than a row for each image. A block covers a run of image ids.
CREATE TABLE signatures (
    model   INTEGER NOT NULL REFERENCES models ON DELETE CASCADE,
    first   INTEGER NOT NULL,            -- the start of the run
    count   INTEGER NOT NULL,
    type    TEXT NOT NULL,               -- '<f4' or '|i1'
    offsets BLOB NOT NULL,               -- rising '<u2': image id - first
    vectors BLOB NOT NULL,               -- a row for each offset
    UNIQUE (model, first)
);

-- What `classify` has trained. The key is a hash of the classifier's settings and version, the signatures and the labels.
CREATE TABLE classifiers (
    model  INTEGER NOT NULL REFERENCES models ON DELETE CASCADE,
    name   TEXT NOT NULL,
    key    TEXT NOT NULL,
    arrays BLOB NOT NULL,                -- as in models
    UNIQUE (model, name)
);

CREATE TABLE runs (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    created TEXT NOT NULL,               -- ISO 8601, UTC
    result  TEXT NOT NULL                -- JSON: the experiment, its settings and all that it measured
);

-- In this format an image may lack a signature under the default method: one that was missing when it last learned.

-- Whether the root's own name labels the images in it.
ALTER TABLE roots ADD COLUMN is_label INTEGER NOT NULL DEFAULT 0;

-- Files that have been hashed and are not indexed yet, so that an interrupted `add` does not read them all again.
DROP TABLE hashed;
CREATE TABLE digests (
    path     BLOB PRIMARY KEY,
    digest   BLOB NOT NULL,
    size     INTEGER NOT NULL,
    modified INTEGER NOT NULL,
    checksum INTEGER
) WITHOUT ROWID;

-- What changes about a model after it has learned. It is apart from `models`, whose rows are large.
CREATE TABLE model_states (
    model      INTEGER PRIMARY KEY REFERENCES models ON DELETE CASCADE,
    revision   INTEGER NOT NULL DEFAULT 0, -- rises whenever its signatures change
    signatures INTEGER NOT NULL DEFAULT 0, -- how many it has
    learned_to INTEGER NOT NULL,           -- images with ids above this came after it had learned
    checked_to INTEGER NOT NULL,           -- how well it fits has been measured for the images up to this id
    misfits    INTEGER NOT NULL DEFAULT 0, -- an estimate of how many more of those it fits badly than is usual
    baseline   REAL,                       -- the usual share, among the images that it had met; NULL until needed
    checksum   INTEGER
);
-- Format 1 does not say which images a model had met, so it is taken to be the earliest ones.
INSERT INTO model_states (model, signatures, learned_to, checked_to)
SELECT id, (SELECT total(count) FROM signatures WHERE model = models.id), learned_from, learned_from FROM models;
-- Under the default method of format 1 every image had a signature, so any that is missing stays known as damage.
UPDATE model_states SET signatures = (SELECT count(*) FROM images)
WHERE model = (SELECT id FROM models WHERE active AND name = (SELECT value FROM settings WHERE key = 'method'));

-- Contents that a model failed to sign although their file is there. A search does not try them again.
CREATE TABLE failures (
    model    INTEGER NOT NULL REFERENCES models ON DELETE CASCADE,
    digest   BLOB NOT NULL,
    checksum INTEGER,
    PRIMARY KEY (model, digest)
) WITHOUT ROWID;

-- What users have decided while reviewing. For each kind, `value` is:
--   keep      empty. Among its copies, this is the file to keep.
--   distinct  'NAME:SIDE'. Images with the same name and different sides are not duplicates of one another.
--   reject    a label that is not to be suggested for the image, or empty if it is not to be called an outlier.
CREATE TABLE decisions (
    image    INTEGER NOT NULL REFERENCES images ON DELETE CASCADE,
    kind     TEXT NOT NULL,
    value    TEXT NOT NULL,
    checksum INTEGER,
    PRIMARY KEY (image, kind, value)
) WITHOUT ROWID;

-- What `duplicates` has worked out, so that it need not do so again. Both tables may be emptied at any time. `version`
-- is that of the check, and rows of any other are ignored.
CREATE TABLE pair_lists (
    id       INTEGER PRIMARY KEY,
    key      BLOB NOT NULL UNIQUE, -- a hash of all that the list was made from
    pairs    BLOB NOT NULL,        -- candidates or edits, as rows of little-endian doubles
    version  TEXT NOT NULL,
    checksum INTEGER
);
CREATE TABLE comparisons (
    first    BLOB NOT NULL, -- content hashes
    second   BLOB NOT NULL,
    guess    TEXT NOT NULL, -- how the second was thought to lie on the first; empty if only a winner was sought
    distance REAL,          -- NULL if they are not alike, and infinite if only a close look tells them apart
    winner   BLOB,          -- the content hash of the likelier original, if that was worked out
    reason   TEXT,
    version  TEXT NOT NULL,
    checksum INTEGER,
    PRIMARY KEY (first, second, guess)
) WITHOUT ROWID;

-- The last column of every table is a checksum of the others; cirec_cli/store/schema.py defines the function.
ALTER TABLE settings ADD COLUMN checksum INTEGER;
ALTER TABLE roots ADD COLUMN checksum INTEGER;
ALTER TABLE folders ADD COLUMN checksum INTEGER;
ALTER TABLE images ADD COLUMN checksum INTEGER;
ALTER TABLE labels ADD COLUMN checksum INTEGER;
ALTER TABLE sketches ADD COLUMN checksum INTEGER;
ALTER TABLE removed ADD COLUMN checksum INTEGER;
ALTER TABLE skipped ADD COLUMN checksum INTEGER;
ALTER TABLE models ADD COLUMN checksum INTEGER;
ALTER TABLE signatures ADD COLUMN checksum INTEGER;
ALTER TABLE classifiers ADD COLUMN checksum INTEGER;
ALTER TABLE runs ADD COLUMN checksum INTEGER;

UPDATE settings SET checksum = checksum(key, value);
UPDATE roots SET checksum = checksum(id, path, relative, turn, labels, exclude, is_label);
UPDATE folders SET checksum = checksum(id, root, path, mount, removed);
UPDATE images SET checksum = checksum(id, folder, name, digest, size, modified, width, height, away, disk, by_hand, split);
UPDATE labels SET checksum = checksum(image, position, label, source, difficult);
UPDATE sketches SET checksum = checksum(image, sketch);
UPDATE removed SET checksum = checksum(id, folder, name, digest, size, modified, sketch, follows);
UPDATE skipped SET checksum = checksum(folder, name, reason);
UPDATE models SET checksum = checksum(id, name, active, settings, versions, seed, sample, learned_from, arrays);
UPDATE signatures SET checksum = checksum(model, first, count, type, offsets, vectors);
UPDATE classifiers SET checksum = checksum(model, name, key, arrays);
UPDATE runs SET checksum = checksum(id, created, result);
UPDATE model_states SET checksum = checksum(model, revision, signatures, learned_to, checked_to, misfits, baseline);

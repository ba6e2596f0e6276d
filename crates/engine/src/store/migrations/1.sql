CREATE TABLE replies (
    request BLOB NOT NULL,
    sample INTEGER NOT NULL,
    created INTEGER NOT NULL,
    reply TEXT NOT NULL,
    UNIQUE (request, sample)
);

CREATE TABLE outcomes (
    program BLOB PRIMARY KEY,
    created INTEGER NOT NULL,
    outcome TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    created INTEGER NOT NULL,
    result TEXT NOT NULL
);

CREATE TABLE evidence (
    prompt TEXT NOT NULL,
    versions BLOB NOT NULL,
    evidence TEXT NOT NULL,
    PRIMARY KEY (prompt, versions)
);

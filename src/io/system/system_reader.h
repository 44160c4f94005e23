/* Reading a system file (docs/file-format.md), for load.c. Every rank opens the file and reads what it needs.
 * The calls are collective, and a faulty file gives the same message on any number of ranks. */
#ifndef SLABMD_IO_SYSTEM_SYSTEM_READER_H
#define SLABMD_IO_SYSTEM_SYSTEM_READER_H

#include "comm/comm.h"
#include "model/listing.h"

typedef struct SystemReader SystemReader;

/* Reads all of a stage's model (io/system/stages_file.h) but its topology. Null on failure. The caller
 * destroys the model either way. */
SystemReader *system_reader_open(const Comm *comm, const char *path, int stage, Model *model, Error *error);

/* Fills in the listing's range of atoms, with their terms, and the model's tables of parameters. */
bool system_reader_list(SystemReader *reader, Model *model, Listing *listing, Error *error);

/* Gives rank 0's model the atoms' names, for a system that will hold `copies` copies of the file's. */
bool system_reader_names(SystemReader *reader, Model *model, int64_t copies, Error *error);

/* The way into the stage, for this rank's share of a model that holds that many copies by now. */
bool system_reader_entry(SystemReader *reader, const Model *model, int64_t copies, StageEntry *entry,
                         Error *error);

void system_reader_close(SystemReader *reader); /* takes null too */

#endif

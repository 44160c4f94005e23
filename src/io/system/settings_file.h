/* The group /settings of a system file, which has an attribute for each row of model/settings.h's table. */
#ifndef SLABMD_IO_SYSTEM_SETTINGS_FILE_H
#define SLABMD_IO_SYSTEM_SETTINGS_FILE_H

#include "io/hdf5/h5.h"
#include "model/model.h"

/* Read the force field first, since some defaults depend on it. */
void settings_read(H5File *file, Model *model);

/* Writes every setting that is set, those of an idle thermostat or barostat too. */
void settings_write(H5File *file, const Settings *settings);

/* The output settings alone, in another group. Reading leaves alone any that the group lacks. */
void output_settings_read(H5File *file, const char *group, OutputSettings *outputs);
void output_settings_write(H5File *file, const char *group, const OutputSettings *outputs);

/* Only the settings that are changed, as attributes of the group. */
void setting_changes_read(H5File *file, const char *group, SettingChanges *changes);
void setting_changes_write(H5File *file, const char *group, const SettingChanges *changes);

#endif

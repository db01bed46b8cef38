"""Going through a recording afterwards: seeking, correcting and exporting. No Qt."""

<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>$id</id>
  <name>$name</name>
  <summary>$summary</summary>
  <description><p>$description</p></description>
  <developer_name>$publisher</developer_name>
  <metadata_license>MIT</metadata_license>
  <project_license>$licence AND GPL-3.0-only</project_license>
  $homepage
  <launchable type="desktop-id">$id.desktop</launchable>
  <provides><binary>$name</binary></provides>
  <content_rating type="oars-1.1"/>
  <releases><release version="$version" date="$date"/></releases>
</component>

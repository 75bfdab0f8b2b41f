# Lets Home Assistant's add-on store take this repository.
name: radiofix

CREATE TABLE public.radiofix_events (
    site text NOT NULL,
    hour integer NOT NULL,
    device text NOT NULL,
    packed bytea NOT NULL
);
CREATE TABLE public.radiofix_points (
    site text NOT NULL,
    hour integer NOT NULL,
    device text NOT NULL,
    packed bytea NOT NULL
);
CREATE TABLE public.radiofix_sites (
    site text NOT NULL,
    notes text NOT NULL
);
CREATE TABLE public.radiofix_stays (
    site text NOT NULL,
    device text NOT NULL,
    until double precision NOT NULL,
    floor text NOT NULL,
    zone text NOT NULL,
    since double precision NOT NULL
);
CREATE TABLE public.radiofix_totals (
    site text NOT NULL,
    hour integer NOT NULL,
    floor text NOT NULL,
    zone text NOT NULL,
    occupied_seconds double precision NOT NULL,
    device_seconds double precision NOT NULL,
    peak integer NOT NULL,
    visits integer NOT NULL
);
CREATE TABLE public.radiofix_usage (
    site text NOT NULL,
    day integer NOT NULL,
    "group" text NOT NULL,
    packed bytea NOT NULL
);
INSERT INTO public.radiofix_events VALUES ('busy', 490908, 'pump-1', '\x789c9bc43473cace82d2dc025d437d4373337323330b0b03035313737343037d039c328618321666e606c6164658f4c0640ca79c6760730f0a15f1ae43634cb05907674c595e50945a9c9a57b21c88538b525396e4a4a6c139534e3bde0a9d51a02c948fca28d27ae801674c390004530e2c094f2c4a81101e89393940d1d30e0ac6607000a264474e7e7262496a8a42621ad07485a4d4ccbc7485c4f2c4ca4d2519a90a29a96599c9a90ac58995c50ac5f96b73f3cb802a4bf21540866151000023f77acc');
INSERT INTO public.radiofix_events VALUES ('busy', 490908, 'pump-2', '\x789c9bc43473dace82d2dc025d237d4373337323330b0b032353734b634b737d039c32861832266606966666d8f4c06430f59899999a99585860d10393319c769e81cd3d28d4d8fb281a23c8ad198d51d8f802ce98b6bca028b53835af643910a716a5a62cc9494dc3ce9976daf156e88c82a57c61a88c42752e5b34c6cadfcfe18c6907c060da8125e189452910c2233127074280b84015a71d1820008905d3b823273f39b124354521310de80e85a4d4ccbc7485c4f2c4ca4d2519a90a29a96599c9a90ac58995c50ac5f96b73f3cb802a4bf21540a6e35500b2198b020010fdb4fe');
INSERT INTO public.radiofix_points VALUES ('busy', 490908, 'pump-1', '\x789c9bc4346fd269c75ba1330a94fec78219455a77c2271d3880404bc2138b52967824e6e4a0080311c359f677930e1d0632018f132930');
INSERT INTO public.radiofix_points VALUES ('busy', 490908, 'pump-2', '\x789c9bc4346ff269c75ba1330a9672e68319856a3f7741182b5ede9c7ce0c00114bc243cb128658947624e0e9885210fc20c0c0c930f1d3e0c620300350137b9');
INSERT INTO public.radiofix_sites VALUES ('busy', '{"v":2,"days":null,"trimmed_until":0.0,"expired_at":0.0,"erased_in":0,"thinned_until":0,"dropped_until":0,"unsummed":[],"ungrouped":[490908],"grouping":791897317}');
INSERT INTO public.radiofix_stays VALUES ('busy', 'pump-2', 1767268804.608992, '', 'Ward', 1767268802.5787008);
INSERT INTO public.radiofix_stays VALUES ('busy', 'pump-1', 1767268810.7001061, '', 'Hall', 1767268808.6696985);
INSERT INTO public.radiofix_stays VALUES ('busy', 'pump-2', 1767268806.639273, '', 'Hall', 1767268804.608992);
INSERT INTO public.radiofix_stays VALUES ('busy', 'pump-1', 1767268808.6696985, '', 'Ward', 1767268800.5468361);
INSERT INTO public.radiofix_stays VALUES ('busy', 'pump-2', 1767268806.639273, '', 'Ward', 1767268806.639273);
INSERT INTO public.radiofix_totals VALUES ('busy', 490908, '', 'Ward', 8.1, 10.2, 2, 3);
INSERT INTO public.radiofix_totals VALUES ('busy', 490908, '', 'Hall', 4.1, 4.1, 1, 2);
INSERT INTO public.radiofix_usage VALUES ('busy', 20454, '', '\x789c9bcc3869d281251e893939402a3cb128e5880103103002f1052608d604b2031920741a548e098a99811800682f0bcc');
INSERT INTO public.radiofix_usage VALUES ('busy', 20454, 'asset', '\x789c9bcc3869d281251e893939402a3cb128e5880103103002f1052608d604b2031920741a548e098a99811800682f0bcc');
INSERT INTO public.radiofix_usage VALUES ('busy', 20454, 'pumps', '\x789c9bcc3869d281251e893939402a3cb128e5880103103002f1052608d604b2031920741a548e098a99811800682f0bcc');
ALTER TABLE ONLY public.radiofix_events
    ADD CONSTRAINT radiofix_events_pkey PRIMARY KEY (site, hour, device);
ALTER TABLE ONLY public.radiofix_points
    ADD CONSTRAINT radiofix_points_pkey PRIMARY KEY (site, hour, device);
ALTER TABLE ONLY public.radiofix_sites
    ADD CONSTRAINT radiofix_sites_pkey PRIMARY KEY (site);
ALTER TABLE ONLY public.radiofix_stays
    ADD CONSTRAINT radiofix_stays_pkey PRIMARY KEY (site, device, until, floor, zone);
ALTER TABLE ONLY public.radiofix_totals
    ADD CONSTRAINT radiofix_totals_pkey PRIMARY KEY (site, hour, floor, zone);
ALTER TABLE ONLY public.radiofix_usage
    ADD CONSTRAINT radiofix_usage_pkey PRIMARY KEY (site, day, "group");
CREATE INDEX radiofix_stays_by_end ON public.radiofix_stays USING btree (site, until);
